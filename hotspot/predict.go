package hotspot

import "github.com/heaplab/heaplab/hotspot/internal/predict"

type (
	Goal    = predict.Goal
	Request = predict.Request
)

var (
	Fit    = predict.Fit
	Advise = predict.Advise
)
