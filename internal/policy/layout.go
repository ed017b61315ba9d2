package policy

// Extent is the place of a space, in bytes from the start of young.
type Extent struct{ Start, End int64 }

// Bytes returns the size of the space.
func (e Extent) Bytes() int64 { return e.End - e.Start }

// Layout is where the spaces of young lie. Eden is at the bottom. Under Parallel there can be gaps.
type Layout struct {
	// Young is the committed size.
	Young    int64
	Eden     int64
	From, To Extent
}

// Layout returns the spaces side by side.
func (s Sizes) Layout() Layout {
	middle := s.Eden + s.Survivor
	return Layout{Young: s.Young(), Eden: s.Eden, To: Extent{s.Eden, middle}, From: Extent{middle, s.Young()}}
}

// Swapped returns the layout after a young collection, in which the survivor spaces change roles.
func (l Layout) Swapped() Layout {
	l.From, l.To = l.To, l.From
	return l
}

// resized returns l with so many bytes committed, or as few more as its objects need.
func (l Layout) resized(young, fromUsed int64) Layout {
	upper, used := &l.To, int64(0)
	if l.From.Start > l.To.Start {
		upper, used = &l.From, fromUsed
	}
	l.Young = max(young, upper.Start+wholeUnits(used))
	upper.End = min(upper.End, l.Young)
	return l
}

// divided lays out the empty Eden and to-space around from-space, which cannot move. The survivor
// spaces keep to the top of young, so a new size takes two collections to reach both.
func (l Layout) divided(eden, survivor, fromUsed int64) Layout {
	upperStart := l.Young - survivor
	if l.From.Start < l.To.Start {
		if upperStart < l.From.End {
			l.From.End = l.From.Start + wholeUnits(fromUsed)
		}
		l.To = Extent{max(upperStart, l.From.End), l.Young}
	} else {
		end := max(min(upperStart, l.From.Start), 2*ParallelAlignment)
		l.To = Extent{max(end-survivor, ParallelAlignment), end}
	}
	l.Eden = min(eden, l.From.Start, l.To.Start)
	return l
}

// wholeUnits rounds up to a size that a space of Parallel can have.
func wholeUnits(bytes int64) int64 { return max(ParallelAlignment, Up(bytes, ParallelAlignment)) }
