package hotspot

import (
	"github.com/heaplab/heaplab/hotspot/internal/diagnose"
	"github.com/heaplab/heaplab/hotspot/internal/gclog"
)

type (
	Log        = gclog.Log
	LogOptions = gclog.Options
)

var (
	ReadLog       = gclog.ReadFiles
	WriteLog      = gclog.Write
	CheckWritable = gclog.CheckWritable
	Diagnose      = diagnose.Log
	Figures       = diagnose.Figures
	NewRecord     = diagnose.NewRecord
	Receipt       = diagnose.Receipt
)

// readOf returns what the reader made of a log, for the rest of this package.
func readOf(log *Log) *gclog.Log { return log }
