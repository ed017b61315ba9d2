// Package jvmlog is what heaplab makes of a JVM's log, as plain data: its figures, the account of its
// cost, and the causes of that cost. Package hotspot fills it in, and package jvmtext puts it into words.
package jvmlog
