package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/suggest"
)

// The dimensions that only plots have.
const (
	dimCollector    Dim = "collector"
	dimEngine       Dim = "engine"
	dimCase         Dim = "case"
	dimMetric       Dim = "metric"
	dimHeapMultiple Dim = "heap-multiple"
	dimMinHeap      Dim = "min-heap"
)

// place returns the coordinates of one of the case's cells.
func (c *Case) place(cell *Cell) dims {
	at := maps.Clone(c.dims)
	at[dimCollector], at[dimEngine], at[dimCase] = cell.Collector, string(cell.First().Engine), c.Label
	if c.HeapFactor > 0 {
		// Early records lack the minimum, but it was a multiple of 2 MiB, as the heap is.
		const step = 2 << 20
		minimum := cmp.Or(float64(c.plan.MinHeapBytes), step*math.Round(at.number(DimHeap).number/c.HeapFactor/step))
		at[dimHeapMultiple], at[dimMinHeap] = fmt.Sprint(c.HeapFactor), fmt.Sprint(int64(minimum))
	}
	return at
}

// number reads a value. A setting that was left for the collector to derive has none.
func (d dims) number(name Dim) level {
	switch {
	case d[name] == "" && name == DimInitialHeap: // a fixed heap starts at its maximum
		return levelOf(name, d.value(DimHeap))
	case d[name] == "" && d.value(name) == "0", name.named():
		return level{text: d.value(name)}
	}
	return levelOf(name, d.value(name))
}

// dim finds a dimension by the name that a user typed.
func (s *Set) dim(name string) (Dim, error) {
	known := []Dim{dimCollector, DimWorkload, DimThreads, dimHeapMultiple, dimEngine, dimCase, dimMetric, DimVariant}
	for _, c := range s.Cases {
		known = append(known, slices.Collect(maps.Keys(c.dims))...)
	}
	known = distinct(known)
	typed := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
	if typed == "label" {
		return DimVariant, nil
	}
	for _, d := range known {
		if spelled := strings.ToLower(d.String()); typed == spelled || d.isParam() && typed == "params."+spelled {
			return d, nil
		}
	}
	if Dim(typed).setting() != nil {
		return Dim(typed), nil
	}
	return "", suggest.Unknown("name", name, slices.Sorted(slices.Values(mapped(known, Dim.String))))
}

func (s *Set) dims(names []string) (all []Dim, err error) {
	for _, name := range names {
		d, err := s.dim(name)
		if err != nil {
			return nil, err
		}
		all = append(all, d)
	}
	return all, nil
}

// filter keeps the data that have one of the values given for each name.
func (s *Set) filter(data []*datum, clauses []string) ([]*datum, error) {
	wanted := map[Dim][]string{}
	for _, clause := range clauses {
		var d Dim
		for part := range strings.SplitSeq(clause, ",") {
			name, value, assigns := strings.Cut(part, "=")
			if named, err := s.dim(name); assigns && err == nil {
				d, part = named, value
			} else if d == "" {
				return nil, cmp.Or(err, fmt.Errorf("--where %q has no value: write NAME=VALUE, such as threads=2", clause))
			}
			if factor, isFactor := strings.CutSuffix(part, "x"); isFactor && (d == DimHeap || d == dimHeapMultiple) {
				d, part = dimHeapMultiple, factor
			}
			wanted[d] = append(wanted[d], part)
		}
	}
	kept := data
	for d, parts := range wanted {
		has := func(e *datum, part string) bool {
			own, given := levelOf(d, e.at.value(d)), levelOf(d, strings.TrimSpace(part))
			// A label may have commas of its own.
			whole := strings.Contains(","+strings.Join(parts, ",")+",", ","+own.text+",")
			return strings.EqualFold(own.text, given.text) || given.text == "default" && e.at[d] == "" ||
				own.numeric && given.numeric && own.number == given.number ||
				whole && slices.Contains(strings.Split(own.text, ","), part)
		}
		for _, part := range parts {
			if !slices.ContainsFunc(data, func(e *datum) bool { return has(e, part) }) {
				return nil, suggest.Unknown(d.String(), part, distinct(mapped(data, func(e *datum) string { return e.at.value(d) })))
			}
		}
		kept = where(kept, func(e *datum) bool {
			return slices.ContainsFunc(parts, func(part string) bool { return has(e, part) })
		})
	}
	if len(kept) == 0 {
		return nil, fmt.Errorf("no trial has all of %s", strings.Join(clauses, " and "))
	}
	return kept, nil
}

// Selecting returns the clauses of a Where that keeps these cases and no others.
func (s *Set) Selecting(cases []*Case) (clauses []string) {
	left := s.Cases
	value := func(c *Case, d Dim) string { return cmp.Or(c.place(c.Cells[0])[d], "default") }
	for _, d := range slices.Concat([]Dim{DimWorkload, dimHeapMultiple}, where(varying(s.Cases), func(d Dim) bool { return !d.isParam() })) {
		values := distinct(mapped(cases, func(c *Case) string { return value(c, d) }))
		if fewer := where(left, func(c *Case) bool { return slices.Contains(values, value(c, d)) }); len(fewer) < len(left) {
			left, clauses = fewer, append(clauses, d.String()+"="+strings.Join(values, ","))
		}
	}
	if len(without(left, cases...)) > 0 {
		return []string{"case=" + strings.Join(mapped(cases, func(c *Case) string { return c.Label }), ",")}
	}
	return clauses
}
