package capture

import "github.com/heaplab/heaplab/internal/hprof"

type index = hprof.Index

// matcher finds which object of the dump before a collection each survivor is. Both dumps are of one
// moment, so the two graphs agree: it pairs their roots, and follows references on both sides at once.
// Only what the JVM holds without saying so is left to find by order, which compaction keeps.
type matcher struct {
	types         *hprof.Reader
	before, after *hprof.Heap
	// survivor maps before to after, and origin after to before. 0 is no match.
	survivor, origin []index
	pending          []index
	// referred marks the survivors that another unmatched one refers to.
	referred []bool
}

// zeroed returns n zero values, in the memory of s if that is large enough.
func zeroed[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, n+n/8)
	}
	clear(s[:n])
	return s[:n]
}

func (m *matcher) match() {
	m.survivor, m.origin = zeroed(m.survivor, len(m.before.Objects)), zeroed(m.origin, len(m.after.Objects))
	m.matchClasses()
	roots := map[uint64][]index{}
	for _, root := range m.before.Roots {
		roots[root.Site] = append(roots[root.Site], root.Object)
	}
	for _, root := range m.after.Roots {
		if candidates := roots[root.Site]; len(candidates) > 0 {
			m.pair(candidates[0], root.Object)
			roots[root.Site] = candidates[1:]
		}
	}
	m.follow()

	m.referred = zeroed(m.referred, len(m.origin))
	for a, b := range m.origin {
		if a != 0 && b == 0 {
			for _, target := range m.after.Slots(index(a)) {
				m.referred[target] = true
			}
		}
	}
	m.matchByOrder(func(a index) bool { return !m.referred[a] })
	m.matchByOrder(func(index) bool { return true })
}

// matchClasses pairs mirrors by name. Of several that share one, some may have been unloaded.
func (m *matcher) matchClasses() {
	mirrors := map[uint32][]index{}
	for b, o := range m.before.Objects {
		if b != 0 && m.types.Kind(o.Type) == hprof.Mirror {
			mirrors[o.Type] = append(mirrors[o.Type], index(b))
		}
	}
	left := map[uint32]int{}
	for a, o := range m.after.Objects {
		if a != 0 && m.types.Kind(o.Type) == hprof.Mirror {
			left[o.Type]++
		}
	}
	for a, o := range m.after.Objects {
		if a == 0 || m.types.Kind(o.Type) != hprof.Mirror {
			continue
		}
		// If some are gone, their loaders and instances will tell which.
		if candidates := mirrors[o.Type]; len(candidates) == left[o.Type] {
			m.pair(candidates[0], index(a))
			mirrors[o.Type] = candidates[1:]
			left[o.Type]--
		}
	}
}

func (m *matcher) alike(b, a index) bool {
	x, y := m.before.Objects[b], m.after.Objects[a]
	return x.Type == y.Type && x.Length == y.Length
}

func (m *matcher) pair(b, a index) {
	if b != 0 && a != 0 && m.origin[a] == 0 && m.survivor[b] == 0 && m.alike(b, a) {
		m.survivor[b], m.origin[a] = a, b
		m.pending = append(m.pending, a)
	}
}

func (m *matcher) follow() {
	for len(m.pending) > 0 {
		a := m.pending[len(m.pending)-1]
		m.pending = m.pending[:len(m.pending)-1]
		earlier := m.before.Slots(m.origin[a])
		for slot, target := range m.after.Slots(a) {
			m.pair(earlier[slot], target)
		}
	}
}

// matchByOrder looks for each chosen survivor between its matched neighbours. It may take a dead twin,
// which costs only a slightly earlier birth.
func (m *matcher) matchByOrder(chosen func(index) bool) {
	var from, next index
	for a := index(1); int(a) < len(m.origin); a++ {
		if m.origin[a] == 0 && chosen(a) {
			for next <= a || int(next) < len(m.origin) && m.origin[next] == 0 {
				next++
			}
			end := index(len(m.survivor))
			if int(next) < len(m.origin) {
				end = m.origin[next]
			}
			for b := from + 1; b < end && m.origin[a] == 0; b++ {
				m.try(b, a)
			}
		}
		if m.origin[a] != 0 {
			from = m.origin[a]
		}
	}
}

// try pairs two objects, unless what they refer to differs.
func (m *matcher) try(b, a index) {
	const convincing = 64 // objects
	m.pair(b, a)
	for i := 0; i < min(len(m.pending), convincing); i++ {
		earlier := m.before.Slots(m.origin[m.pending[i]])
		for slot, target := range m.after.Slots(m.pending[i]) {
			if m.pair(earlier[slot], target); m.origin[target] != earlier[slot] || m.survivor[earlier[slot]] != target {
				for _, undone := range m.pending {
					m.survivor[m.origin[undone]], m.origin[undone] = 0, 0
				}
				m.pending = m.pending[:0]
				return
			}
		}
	}
	m.follow()
}
