package background_test

import (
	"testing"

	"github.com/heaplab/heaplab/collectors/epsilon"
	"github.com/heaplab/heaplab/collectors/internal/background"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/vm"
)

// Closing cancels a cycle and leaves its marks behind, so another would go wrong.
func TestNoCycleFollowsTheOneThatCloseCancels(t *testing.T) {
	for range 40 {
		rt, err := vm.New(epsilon.Info, vm.Options{Settings: settings.Values{"heap": "2m", "pre-touch": "false"}})
		if err != nil {
			t.Fatal(err)
		}
		cycles, started := 0, make(chan struct{})
		background.Start(rt, func(thread *background.Thread) {
			if cycles++; cycles == 1 {
				thread.Wake()
				close(started)
				for {
					thread.Poll()
				}
			}
		}).Wake()
		<-started
		if rt.Close(); cycles != 1 {
			t.Fatalf("%d cycles ran", cycles)
		}
	}
}
