// Package gctest runs the tests that all of heaplab's collectors pass, on one that gc.Define made.
package gctest

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"github.com/heaplab/heaplab/gc"
)

// Run tests a collector with random programs, and then with every kind of root, a full heap, long lists
// and wide arrays. A random program that fails is cut down to the shortest that still does, and is
// printed with the object that was lost, the path to it, the collection that lost it, and the seed.
//
// The programs are the same every time. The test flags -rapid.seed=N and -rapid.checks=N give others, or more.
func Run(t *testing.T, info gc.Info) {
	setDefault("rapid.seed", "1")
	setDefault("rapid.nofailfile", "true")
	setDefault("rapid.shrinktime", "15s")
	if testing.Short() {
		setDefault("rapid.checks", "25") // of which rapid then takes a fifth
	}
	passed := t.Run("random programs", func(t *testing.T) {
		rapid.Check(t, func(r *rapid.T) {
			p := programs.Draw(r, "program")
			if err := p.run(info); err != nil {
				r.Fatalf("%v\nThe shortest program that shows it:\n%v", err, p)
			}
		})
	})
	if !passed {
		return // the rest would fail for the same cause, and say less
	}
	t.Run("every kind of root", func(t *testing.T) { everyKindOfRoot(t, info) })
	t.Run("a full heap recovers", func(t *testing.T) { fullHeapRecovers(t, info) })
	t.Run("long lists and wide arrays", func(t *testing.T) { longListsAndWideArrays(t, info) })
}

// setDefault sets a flag that has not been given.
func setDefault(name, value string) {
	if f := flag.Lookup(name); f.Value.String() == f.DefValue {
		_ = f.Value.Set(value) // the values are constants of the right kind
	}
}
