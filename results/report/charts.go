package report

import (
	"github.com/heaplab/heaplab/internal/analysis"
	"github.com/heaplab/heaplab/internal/page"
)

const mostPanels = 12

func chartSections(s *analysis.Set) []page.Section { return nil }
