package jvmtext

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/page"
)

// DateLayout is how dates are written for people.
const DateLayout = "2006-01-02 15:04:05 -0700"

func size(bytes int64) string { return page.Bytes.Format(float64(bytes)) }

func duration(ns int64) string { return page.Nanoseconds.Format(float64(ns)) }

// span writes a long time in hours and minutes.
func span(ns int64) string {
	if d := time.Duration(ns); d >= 1000*time.Second {
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
	return duration(ns)
}

func percent(share float64) string { return page.Share.Format(share) }

// fullness is coarser, since logs round sizes to the megabyte.
func fullness(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func roughly(ns int64) string {
	switch d := time.Duration(ns); {
	case d >= 48*time.Hour:
		return fmt.Sprintf("about %.0f days", d.Hours()/24)
	case d >= 2*time.Hour:
		return fmt.Sprintf("about %.0f hours", d.Hours())
	case d >= 2*time.Minute:
		return fmt.Sprintf("about %.0f minutes", d.Minutes())
	default:
		return fmt.Sprintf("about %.0f s", d.Seconds())
	}
}

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}

// when returns a sentence only if it applies.
func when(applies bool, format string, args ...any) string {
	if !applies {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
