// Heaplab benchmarks allocators and garbage collectors under concurrent mutators.
// Run "heaplab --help" for its commands.
package main

import "github.com/heaplab/heaplab/harness/cli"

func main() { cli.Main() }
