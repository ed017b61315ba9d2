package hotspot

import (
	"context"

	"github.com/heaplab/heaplab/hotspot/internal/predict"
)

type (
	Goal    = predict.Goal
	Request = predict.Request
)

func Fit(log *Log, jdk int) (*predict.Model, error) { return predict.Fit(readOf(log), jdk) }

func Advise(ctx context.Context, log *Log, r Request) (*predict.Advice, error) {
	return predict.Advise(ctx, readOf(log), r)
}
