// Package stress runs seeded random programs on a collector, and checks the heap against a plain Go
// model of it.
//
// A run is a series of rounds. Each round draws its settings, its threads and its program from the
// seed and its own number, on a new heap. What a round does is repeatable; its schedule is not.
package stress

import (
	"context"
	"fmt"
	"time"

	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// MaxThreads is the most mutators that a round has.
const MaxThreads = 64

// Options say what to run.
type Options struct {
	Seed     int64
	Duration time.Duration
	// Threads pins the number of mutators. With 0 it varies.
	Threads int
	// Round, unless it is 0, is the one round to run again and again.
	Round int
}

// Result is what a run exercised, and how it ended.
type Result struct {
	Collector string `json:"collector"`
	Rounds    int    `json:"rounds"`
	// Verified counts the rounds that ran with the verifier.
	Verified       int   `json:"verified_rounds"`
	AllocatedBytes int64 `json:"allocated_bytes"`
	Young          int64 `json:"young,omitempty"`
	Mixed          int64 `json:"mixed,omitempty"`
	// Cycles counts completed collections of the old generation alone.
	Cycles int64 `json:"cycles,omitempty"`
	Full   int64 `json:"full,omitempty"`
	// Counting is the pauses in which reference counts were brought up to date.
	Counting int64 `json:"counting,omitempty"`
	// Exhaustions counts the rounds that filled the heap.
	Exhaustions int `json:"exhaustions"`
	// Reached counts the failures that the collector had to recover from.
	Reached map[results.Failure]int64 `json:"failures_reached,omitempty"`
	// Bug is what ended the run early.
	Bug *Bug `json:"bug,omitempty"`
}

// Bug is a round that failed.
type Bug struct {
	Round    int      `json:"round"`
	Cause    string   `json:"cause"`
	Threads  int      `json:"threads"`
	Settings []string `json:"settings"`
	// Replay is the command that repeats the round.
	Replay string `json:"replay"`
	// Stacks are those of all goroutines, after a deadlock.
	Stacks string `json:"stacks,omitempty"`
}

// roundTime is how long a round may work before it is told to finish, so that slow settings do not
// use up a run.
const roundTime = 2 * time.Second

// Run runs rounds until the duration is over, ctx ends or one fails, and at least one. It calls
// progress after each.
func Run(ctx context.Context, info vm.Info, opts Options, progress func(Result)) Result {
	ctx, cancel := context.WithTimeout(ctx, opts.Duration)
	defer cancel()
	result := Result{Collector: info.Name}
	for {
		number := opts.Round
		if number == 0 {
			number = result.Rounds + 1
		}
		limited, cancel := context.WithTimeout(ctx, roundTime)
		result.add(draw(info, opts, number).run(limited))
		cancel()
		if result.Bug != nil {
			result.Bug.Round, result.Bug.Replay = number, opts.replay(info, number)
		}
		progress(result)
		if result.Bug != nil || ctx.Err() != nil {
			return result
		}
	}
}

func (o Options) replay(info vm.Info, round int) string {
	command := fmt.Sprintf("heaplab stress --collector %s --seed %d --round %d", info.Name, o.Seed, round)
	if o.Threads != 0 {
		command += fmt.Sprintf(" --threads %d", o.Threads)
	}
	return command
}

func (r *Result) add(other Result) {
	r.Rounds += other.Rounds
	r.Verified += other.Verified
	r.AllocatedBytes += other.AllocatedBytes
	r.Young += other.Young
	r.Mixed += other.Mixed
	r.Cycles += other.Cycles
	r.Full += other.Full
	r.Counting += other.Counting
	r.Exhaustions += other.Exhaustions
	for failure, n := range other.Reached {
		if r.Reached == nil {
			r.Reached = map[results.Failure]int64{}
		}
		r.Reached[failure] += n
	}
	r.Bug = other.Bug
}
