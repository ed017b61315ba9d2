package safepoint

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func TestNobodyRunsDuringAStop(t *testing.T) {
	c := New()
	var running, stops atomic.Int64
	var threads sync.WaitGroup
	for id := range 16 {
		threads.Go(func() {
			for range 20 { // threads keep starting and exiting
				self := c.Join(id)
				for i := range 30 {
					running.Add(1)
					runtime.Gosched()
					running.Add(-1)
					switch (i + id) % 7 {
					case 0:
						if _, stopped := self.TryStop(); stopped {
							runtime.Gosched()
							if n := running.Load(); n != 0 {
								t.Errorf("%d threads run during a stop", n)
							}
							stops.Add(1)
							self.Resume()
						}
					case 1:
						self.Leave(Native)
						self.Enter()
					default:
						self.Poll()
					}
				}
				self.Leave(Blocked)
			}
		})
	}
	threads.Wait()
	if stops.Load() == 0 {
		t.Error("no stop happened")
	}
}

func TestSimultaneousRequestsCauseOneStop(t *testing.T) {
	c := New()
	var stops atomic.Int64
	var joined []*Thread
	for id := range 8 {
		joined = append(joined, c.Join(id))
	}
	var threads sync.WaitGroup
	for _, self := range joined {
		threads.Go(func() {
			if _, stopped := self.TryStop(); stopped {
				stops.Add(1)
				self.Resume()
			}
			self.Leave(Blocked)
		})
	}
	if threads.Wait(); stops.Load() != 1 {
		t.Errorf("%d stops", stops.Load())
	}
}

func TestStopNamesTheLastToArriveAndIgnoresSafeThreads(t *testing.T) {
	c := New()
	requester, native, early, late := c.Join(0), c.Join(1), c.Join(2), c.Join(3)
	native.Leave(Native)
	go func() {
		for c.Armed().Load() == 0 {
			runtime.Gosched()
		}
		early.Leave(Blocked)
		late.Leave(Blocked)
	}()
	if stop, stopped := requester.TryStop(); !stopped || stop.Last != 3 || native.State() != Native {
		t.Errorf("got %+v, %v", stop, stopped)
	}
	requester.Resume()
}

func BenchmarkSafepoint(b *testing.B) {
	for _, n := range []int{2, 8, 64} {
		b.Run(fmt.Sprint("threads=", n), func(b *testing.B) {
			c := New()
			var done atomic.Bool
			var threads sync.WaitGroup
			for id := 1; id < n; id++ {
				threads.Go(func() {
					self := c.Join(id)
					for !done.Load() {
						self.Poll()
					}
					self.Leave(Blocked)
				})
			}
			self := c.Join(0)
			var reaches []int64
			for b.Loop() {
				for c.state.Load() < 2 { // a stop with nobody to wait for measures nothing
				}
				stop, _ := self.TryStop()
				self.Resume()
				reaches = append(reaches, int64(stop.Reach))
			}
			done.Store(true)
			threads.Wait()
			slices.Sort(reaches)
			b.ReportMetric(float64(reaches[len(reaches)/2]), "p50-reach-ns")
		})
	}
}
