package jvmflags

import (
	"fmt"
	"slices"

	"github.com/heaplab/heaplab/internal/policy"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/internal/units"
)

// defaultMinHeap is how far a heap may shrink without -Xms.
const defaultMinHeap = 8 * units.MiB

// takeSizes reads the flags that bound a size from both sides. Equal bounds become one setting.
func (s *flagSet) takeSizes(v settings.Values) error {
	byRAM := slices.ContainsFunc(policy.RAMSettings, func(info *settings.Info) bool {
		return s.find(info.XX) != nil || s.find(fractions[info]) != nil
	})
	most, initial, least := s.find(settings.Heap.XX), s.find(settings.InitialHeap.XX), s.find(settings.MinHeap.XX)
	bounds := []settings.Setting[int64]{
		settings.Heap, settings.InitialHeap, settings.MinHeap, settings.InitialYoung, settings.MaxYoung,
	}
	for _, bound := range bounds {
		if f := s.find(bound.XX); f != nil {
			if err := f.store(v, bound.Info, f.size()); err != nil {
				return err
			}
		}
	}
	for _, pair := range [][2]*flag{{initial, most}, {least, most}, {least, initial}} {
		if low, high := pair[0], pair[1]; high != nil && low.bytes() > high.bytes() {
			return fmt.Errorf("%s is larger than %s: lower the one, or raise the other", low.text, high.text)
		}
	}
	switch fixed := initial != nil && initial.bytes() == most.bytes(); {
	case least != nil && least.bytes() != initial.bytes():
	case fixed && !byRAM:
		delete(v, settings.InitialHeap.Name)
		delete(v, settings.MinHeap.Name)
	case least != nil:
		delete(v, settings.MinHeap.Name) // initial-heap is both, as -Xms is
	case !fixed && initial.bytes() > defaultMinHeap:
		v[settings.MinHeap.Name] = settings.MinHeap.Format(defaultMinHeap)
	}
	// HotSpot raises MaxNewSize to NewSize.
	if young := settings.InitialYoung.In(v); settings.MaxYoung.Given(v) && young >= settings.MaxYoung.In(v) {
		v[settings.Young.Name] = settings.Young.Format(young)
		delete(v, settings.InitialYoung.Name)
		delete(v, settings.MaxYoung.Name)
	}
	return s.takeStack(v)
}

func (s *flagSet) takeStack(v settings.Values) error {
	f := s.find("ThreadStackSize")
	if f == nil {
		return nil
	}
	size := f.value
	if f.isXX {
		size += "k"
	}
	err := f.store(v, settings.Stack.Info, size)
	if _, notSize := units.ParseSize(size); notSize == nil {
		return nil // a size that heaplab cannot give stays unmodelled
	}
	return err
}

// size returns the value as people read it, for messages.
func (f *flag) size() string {
	if f.bytes() == 0 {
		return f.value
	}
	return units.ExactSize(f.bytes())
}
