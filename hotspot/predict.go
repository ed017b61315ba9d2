package hotspot

import (
	"github.com/heaplab/heaplab/hotspot/internal/predict"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// Model is an application's allocation and lifetimes, fitted to its log. Predict gives its counts under
// other flags, and Simulate a whole trial. It is for one goroutine at a time.
type Model = predict.Model

// What a model says.
type (
	Prediction  = jvmlog.Prediction
	Counts      = jvmlog.Counts
	Assumptions = jvmlog.Assumptions
)

// Scenario is one way in which an application may behave.
type Scenario = predict.Scenario

// Plausible spans the scenarios that fit a log, and Stresses are loads that it did not have.
var (
	Likeliest, ShortestLives = predict.Likeliest, predict.ShortestLives
	Plausible, Stresses      = predict.Plausible, predict.Stresses
)

// Fit fits a model to a log, or says why it cannot and what to record instead. The model reads and
// writes flags for a JDK release; 0 is the log's own.
func Fit(log *Log, jdk int) (*Model, error) { return predict.Fit(log.read, jdk) }
