package analysis

import (
	"cmp"
	"slices"
)

func mapped[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// flat joins the lists that the items give.
func flat[T, U any](items []T, f func(T) []U) []U { return slices.Concat(mapped(items, f)...) }

// sortedBy returns the items in order of a key. Equals keep theirs.
func sortedBy[T any, K cmp.Ordered](items []T, key func(T) K) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(key(a), key(b)) })
}

// where returns the items that pass a test.
func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// preferring returns the items that pass a test, or all if none does.
func preferring[T any](items []T, test func(T) bool) []T {
	if passed := where(items, test); len(passed) > 0 {
		return passed
	}
	return items
}

func without[T comparable](items []T, unwanted ...T) []T {
	return where(items, func(item T) bool { return !slices.Contains(unwanted, item) })
}

// groupBy splits items by key, keeping the order of both groups and items.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i, index[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// firsts keeps the first of the items that have the same key.
func firsts[T any, K comparable](items []T, key func(T) K) []T {
	return mapped(groupBy(items, key), func(same []T) T { return same[0] })
}

// kinds returns the keys that the items have, each once.
func kinds[T any, K comparable](items []T, key func(T) K) []K { return mapped(firsts(items, key), key) }

func distinct[T comparable](items []T) []T { return kinds(items, func(item T) T { return item }) }

// InTurn joins the starts of some lists, to a length of at most room. Each gives one item before any gives two.
func InTurn[T any](lists [][]T, room int) []T {
	taken := make([][]T, len(lists))
	for turn := range room {
		for i, list := range lists {
			if turn < len(list) && room > 0 {
				taken[i], room = list[:turn+1], room-1
			}
		}
	}
	return slices.Concat(taken...)
}
