//go:build !(linux && amd64 && !race)

package host

import "errors"

// MapsFixed says that MapAt does not work here.
const MapsFixed = false

// MapAt always fails.
func MapAt(uintptr, int64, int64) (Memory, error) { return Memory{}, errors.ErrUnsupported }
