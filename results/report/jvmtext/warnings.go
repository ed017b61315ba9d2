package jvmtext

// Formats of the warnings about a log. Those of the first group make its figures doubtful.
const (
	UnreadLines     = "lines that look like GC events and were not understood: %d, the first being %s"
	UnendedPauses   = "pauses that begin and never end, and are left out: %d"
	DroppedLines    = "asynchronous logging dropped %d lines: raise -XX:AsyncLogBufferSize"
	Gaps            = "gaps where collections are missing: %d. No rate is computed across one"
	UnmatchedPauses = "the pauses add up to %s, but the safepoints for them to %s: lines are missing or were not " +
		"understood, or the JVM waited to write its log"

	NoLogLines         = "%s holds no GC log lines"
	MixedCollectors    = "%s is of %s and follows a log of %s, so the figures mix both: read each alone"
	OutOfOrder         = "parts of the log are out of order: name its files one by one, and they are sorted"
	CutArchive         = "the compressed data ends early, and was read as far as it goes"
	CutRecording       = "the recording is still being written, or was cut short: it was read up to its last whole chunk"
	LateRecording      = "collections that came before the recording began: %d"
	RecordingBesideLog = "flight recordings were left out, lest their pauses count twice beside the log's: read them alone"
	LastCollections    = "the sums cover the whole log, but plots and findings only its last %d collections"
)
