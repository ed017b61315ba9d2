//go:build !race

package host

// RaceDetector reports whether this is a -race build.
const RaceDetector = false
