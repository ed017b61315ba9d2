package gc

import (
	"github.com/heaplab/heaplab/internal/heap"
	"github.com/heaplab/heaplab/internal/parts/slotlog"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// adapter answers the runtime for a Collector: what is in use from its spaces, and stores from its log.
type adapter struct {
	h *Heap
	Collector
}

func (a *adapter) Collect(request vm.Request) Ref {
	if request.AfterWarmup && a.h.rt.Traits().NeverCollects {
		request.Thread.SwapBuffer(Span{}) // no collection will take it away
	}
	a.h.cause = request.Cause
	return a.Collector.Collect(Request{request.Thread, request.Cells, request.Full, request.AfterWarmup})
}

func (a *adapter) Usage() (usage results.Usage) {
	if lister, ok := a.Collector.(Lister); ok {
		usage.Space = results.Space{UsedBytes: lister.Used().Bytes(), CapacityBytes: a.h.Span().Bytes()}
		return usage
	}
	for _, s := range a.h.spaces {
		if s.Use != Reserve {
			s.addTo(&usage.Space)
		}
		switch s.Use {
		case Eden:
			s.addTo(&usage.Eden)
		case Old:
			s.addTo(&usage.Old)
		}
	}
	return usage
}

func (s *Space) addTo(sum *results.Space) {
	sum.UsedBytes += s.Used().Bytes()
	sum.CapacityBytes += s.Span().Bytes()
}

func (a *adapter) Objects(visit func(Ref)) {
	if lister, ok := a.Collector.(Lister); ok {
		lister.Objects(visit)
		return
	}
	for _, s := range a.h.spaces {
		a.h.objects.Walk(s.Used(), visit)
	}
}

func (a *adapter) Map(m vm.Map) {
	if lister, ok := a.Collector.(Lister); ok {
		m.Space(vm.UseObjects, a.h.Span())
		lister.Objects(func(r Ref) { m.Used(Span{Start: r, End: r.Plus(a.h.Size(r))}) })
		return
	}
	for _, s := range a.h.spaces {
		m.Space(vm.Use(s.Use), s.Span())
		m.Used(s.Used())
	}
}

func (a *adapter) Attach(t *Thread) {
	if a.h.log != nil {
		t.Local = a.h.log.log.Open()
	}
}

func (a *adapter) Detach(t *Thread) {
	if a.h.log != nil {
		a.h.log.log.Close(t.Local.(*slotlog.Buffer))
	}
}

func (a *adapter) StoreSlow(t *Thread, slot heap.Slot, value Ref) {
	a.h.log.log.Store(t, t.Local.(*slotlog.Buffer), slot, value)
}
