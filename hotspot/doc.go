// Package hotspot is all that heaplab knows of a real JVM: its flags, its logs and what they show,
// what other flags would do, and how to run one.
package hotspot
