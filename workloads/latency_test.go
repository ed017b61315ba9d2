package workloads

import (
	"testing"
	"time"

	"github.com/heaplab/heaplab/collectors/serial"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/mutator"
	"github.com/heaplab/heaplab/safepoint"
)

// Only lower bounds are asserted, which no slow machine can break.
func TestAPauseDelaysEveryRequestThatFellDueInIt(t *testing.T) {
	const requests, rate, pausedAt = 400, 10_000, 50
	rt, err := vm.New(serial.Info, vm.Options{Settings: settings.Values{"heap": "8m"}})
	if err != nil {
		t.Fatal(err)
	}
	defer rt.Close()
	loop, dueAt := newOpenLoop(1), schedule(rate, 1, 0, 1)
	var resumed time.Duration
	mutator.Run(rt, 0, func(m *mutator.Mutator) {
		h := newHandler(m, Setup{Params: map[string]string{"objects": "2", "clients": "2", "entries": "2"}}, 0)
		loop.run(m, 0, requests, dueAt, func(request int) {
			if now := time.Since(loop.start()); now < dueAt(request) {
				t.Errorf("request %d began at %v, before it was due", request, now)
			}
			if request == pausedAt {
				m.Block(func() {
					self := rt.Join()
					rt.Pause(self, func() {
						time.Sleep(20 * time.Millisecond)
						resumed = time.Since(loop.start())
					})
					self.Leave(safepoint.Blocked)
				})
			}
			h.serve(request)
		})
	})
	if failure := rt.Failure(); failure != nil {
		t.Fatal(failure)
	}
	// Each request that was held up waited at least from its time to the end of the pause, and so
	// did all those before it.
	held := int64(0)
	for request := pausedAt; request < requests && dueAt(request) < resumed; request++ {
		held++
		wait, asLong := int64(resumed-dueAt(request)), int64(0)
		for _, bar := range loop.histograms[0].Distribution() {
			if bar.To >= wait {
				asLong += bar.Count
			}
		}
		if asLong < held {
			t.Fatalf("%d latencies are at least %v, want %d", asLong, time.Duration(wait), held)
		}
	}
	latency := loop.latency()
	showsPause := latency.MaxNs >= int64(resumed-dueAt(pausedAt)) && latency.P90Ns >= int64(15*time.Millisecond)
	if held < 200 || latency.Requests != requests || !showsPause {
		t.Errorf("%d requests were held up, and the latency is %+v", held, latency)
	}
}

func TestBurstsKeepTheRate(t *testing.T) {
	second := schedule(1000, 4, 1, 2)
	for request, want := range map[int]time.Duration{0: 2, 3: 2, 4: 6, 1000: 1002} {
		if got := second(request); got != want*time.Millisecond {
			t.Errorf("request %d is due at %v, want %d ms", request, got, want)
		}
	}
}
