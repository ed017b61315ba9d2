package replay

import (
	"fmt"
	"strings"

	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/internal/units"
	"github.com/heaplab/heaplab/internal/vm"
	"github.com/heaplab/heaplab/results"
)

// title names a collection.
func (s *scene) title() string {
	c := s.event
	switch {
	case s.copying:
		return "Concurrent copying"
	case c.Kind == results.Old && c.Name != "":
		return c.Name + " pause"
	case c.Name != "" && !strings.EqualFold(c.Name, "normal") && !strings.EqualFold(c.Name, string(c.Kind)):
		return fmt.Sprintf("%s (%s)", capital(string(c.Kind)), c.Name)
	}
	return capital(string(c.Kind)) + " collection"
}

func capital(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// sentence says why a collection ran and what it did, from its own figures.
func (s *scene) sentence() string {
	if s.copying {
		return fmt.Sprintf("While the threads ran and allocated %s, it copied %s out of the regions that it had chosen.",
			units.Size(s.allocatedBytes-s.before.allocatedBytes), units.Size(s.copiedBytes))
	}
	took := page.Nanoseconds.Format(float64(s.event.DurationNs))
	return fmt.Sprintf("%s in %s it %s%s.", s.reason(), took, page.And(s.deeds()), s.aftermath())
}

func (s *scene) deeds() (deeds []string) {
	c := s.event
	// In a mixed collection old also receives what was old already.
	if c.Tenuring != nil && c.Tenuring.PromotedBytes > 0 && c.Kind == results.Young {
		promoted := units.Size(min(c.Tenuring.PromotedBytes, s.copiedBytes))
		deeds = append(deeds, fmt.Sprintf("copied %s (promoting %s of it)", units.Size(s.copiedBytes), promoted))
	} else if s.copiedBytes > 0 {
		deeds = append(deeds, "copied "+units.Size(s.copiedBytes))
	}
	emptied := s.bytesWhere(func(was, is vm.Use) bool { return isOld(was) && !isOld(is) })
	if emptied > 0 && c.Kind == results.Mixed {
		deeds = append(deeds, "emptied old regions that held "+units.Size(emptied))
	}
	chosen := s.bytesWhere(func(was, is vm.Use) bool { return was != vm.UseCandidate && is == vm.UseCandidate })
	if chosen > 0 {
		deeds = append(deeds, fmt.Sprintf("chose regions that hold %s to be evacuated", units.Size(chosen)))
	}
	switch freed := c.Before.UsedBytes - c.After.UsedBytes; {
	case freed > 0:
		return append(deeds, "freed "+units.Size(freed))
	case c.Kind != results.Old:
		return append(deeds, "freed nothing")
	case deeds == nil:
		return []string{"prepared the next step, and freed nothing"}
	}
	return deeds
}

func (s *scene) reason() string {
	c := s.event
	forAllocation := c.Cause == vm.CauseAllocation || strings.HasSuffix(c.Cause, "Evacuation Pause")
	switch {
	case c.Cause == vm.CauseExplicit:
		return "The program asked for it, so"
	case c.Cause == vm.CauseForced:
		return "The setting gc-every forced it, so"
	case forAllocation && c.Tenuring != nil && c.Before.Eden.CapacityBytes > 0:
		return "Eden was full, so"
	case forAllocation:
		return "An allocation found no room, so"
	case c.Kind == results.Old && s.inCycle:
		return "A concurrent cycle needed the threads stopped, and"
	}
	return fmt.Sprintf("It ran because of “%s”, and", c.Cause)
}

func (s *scene) aftermath() string {
	c := s.event
	switch {
	case c.Failure == results.Degenerated:
		return "; the concurrent cycle had run out of room"
	case c.Failure != "":
		return "; it met " + withArticle(strings.ReplaceAll(string(c.Failure), "_", " "))
	case overflowed(c):
		return "; the survivor space overflowed into old"
	case c.Kind == results.Full && s.holes > 1:
		holes := page.Count.Format(float64(s.holes))
		return fmt.Sprintf("; %s holes of up to %s lie between the live objects", holes, units.Size(s.largestHole.Bytes()))
	}
	return ""
}

func withArticle(noun string) string {
	if strings.ContainsRune("aeiou", rune(noun[0])) {
		return "an " + noun
	}
	return "a " + noun
}

// bytesWhere returns what the tiles held whose use before and after passes a test.
func (s *scene) bytesWhere(test func(was, is vm.Use) bool) (bytes int64) {
	for i, was := range s.before.tiles {
		if test(was.use, s.tiles[i].use) {
			bytes += was.used.Bytes()
		}
	}
	return bytes
}

func isOld(use vm.Use) bool { return use == vm.UseOld || use == vm.UseCandidate }
