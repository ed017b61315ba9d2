// Package jvmtext writes every sentence and page about a JVM's log. The layers below it pass figures and
// kinds. It draws nothing, so reading a log does not bring in the plotting library.
package jvmtext
