package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/sample"
	"github.com/heaplab/heaplab/internal/suggest"
)

// everywhere returns each cell in each of its cases, with the dims that only plots have. Its x is the
// multiple of the minimum heap that rounding made of the one asked for.
func (s *Set) everywhere() []datum {
	if s.places != nil {
		return s.places
	}
	for _, c := range s.Cases {
		// Early records lack the minimum, but it was a multiple of 2 MiB, as the heap is.
		const step = 2 << 20
		heap := c.dims.number(dimHeap)
		minimum := cmp.Or(float64(c.plan.MinHeapBytes), step*math.Round(heap/c.plan.HeapFactor/step))
		for _, cell := range c.Cells {
			at := maps.Clone(c.dims)
			at[dimCollector], at[dimEngine], at[dimCase] = cell.Collector, string(cell.First().Engine), c.Label
			if c.plan.HeapFactor > 0 {
				at[dimHeapMultiple] = fmt.Sprint(c.plan.HeapFactor)
			}
			s.places = append(s.places, datum{Cell: cell, in: c, at: at,
				x: sample.Estimate{Value: heap / minimum, N: 1}})
		}
	}
	return s.places
}

// dims finds dimensions by the names that a user typed.
func (s *Set) dims(names ...string) (found []Dim, _ error) {
	known := []Dim{dimCollector, dimWorkload, dimThreads, dimHeapMultiple, dimEngine, dimCase, dimMetric, dimVariant}
	known = distinct(slices.Concat(known, s.varied, s.Cases[0].dims.names()))
	for _, name := range names {
		typed := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
		i := slices.IndexFunc(known, func(d Dim) bool {
			return strings.EqualFold(strings.TrimPrefix(typed, "params."), d.String()) ||
				typed == "label" && d == dimVariant
		})
		switch {
		case i >= 0:
			found = append(found, known[i])
		case Dim(typed).setting() != noSetting:
			found = append(found, Dim(typed))
		default:
			return nil, suggest.Unknown("name", name, slices.Sorted(slices.Values(mapped(known, Dim.String))))
		}
	}
	return found, nil
}

// filter returns the places that have one of the values given for each name.
func (s *Set) filter(clauses []string) ([]datum, error) {
	wanted := map[Dim][]string{}
	for _, clause := range clauses {
		var d Dim
		for part := range strings.SplitSeq(clause, ",") {
			name, value, assigns := strings.Cut(part, "=")
			if assigns || d == "" {
				if named, err := s.dims(name); assigns && err == nil {
					d, part = named[0], value
				} else if d == "" {
					return nil, cmp.Or(err,
						fmt.Errorf("--where %q has no value: write NAME=VALUE, such as threads=2", clause))
				}
			}
			if factor, isFactor := strings.CutSuffix(part, "x"); isFactor && (d == dimHeap || d == dimHeapMultiple) {
				d, part = dimHeapMultiple, factor
			}
			wanted[d] = append(wanted[d], part)
		}
	}
	kept := s.everywhere()
	for d, parts := range wanted {
		known, taken := kinds(s.everywhere(), func(e datum) string { return e.at[d] }), map[string]bool{}
		for _, part := range parts {
			meant := where(known, func(given string) bool {
				own, typed := dims{d: given}.value(d), strings.TrimSpace(part)
				// A label may have commas of its own.
				whole := strings.Contains(","+strings.Join(parts, ",")+",", ","+own+",") &&
					slices.Contains(strings.Split(own, ","), part)
				return whole || strings.EqualFold(own, typed) || given == "" && typed == "default" ||
					d.quantity(own) == d.quantity(typed)
			})
			if len(meant) == 0 {
				return nil, suggest.Unknown(d.String(), part,
					mapped(known, func(given string) string { return dims{d: given}.value(d) }))
			}
			for _, given := range meant {
				taken[given] = true
			}
		}
		kept = where(kept, func(e datum) bool { return taken[e.at[d]] })
	}
	if len(kept) == 0 {
		return nil, fmt.Errorf("no trial has all of %s", strings.Join(clauses, " and "))
	}
	return kept, nil
}

// selecting returns the clauses of a Where that keeps these cases and no others.
func (s *Set) selecting(cases []*Case) (clauses []string) {
	left := firsts(s.everywhere(), func(e datum) *Case { return e.in })
	chosen := where(left, func(e datum) bool { return slices.Contains(cases, e.in) })
	names := slices.Clone(s.varied)
	slices.Reverse(names) // parameters often follow from the rest, so they come late
	for _, d := range slices.Concat([]Dim{dimWorkload, dimHeapMultiple, dimVariant}, names) {
		value := func(e datum) string { return cmp.Or(e.at[d], "default") }
		values := kinds(chosen, value)
		fewer := where(left, func(e datum) bool { return slices.Contains(values, value(e)) })
		if len(fewer) < len(left) {
			left, clauses = fewer, append(clauses, d.String()+"="+strings.Join(values, ","))
		}
	}
	if len(left) > len(chosen) {
		return []string{"case=" + strings.Join(mapped(cases, func(c *Case) string { return c.Label }), ",")}
	}
	return clauses
}
