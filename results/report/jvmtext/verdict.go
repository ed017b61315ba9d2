package jvmtext

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heaplab/heaplab/internal/cost"
	"github.com/heaplab/heaplab/internal/page"
	"github.com/heaplab/heaplab/results"
	"github.com/heaplab/heaplab/results/jvmlog"
)

// Verdict is the answer on a log, in a sentence or two.
func Verdict(log *jvmlog.Log) string {
	const tune = `"heaplab tune --log" looks for flags that cut it.`
	c := log.Cost
	switch {
	case log.Healthy:
		return "No problem found."
	case len(log.Findings) > 0:
		return sentences(when(c.OutOfMemory, "The heap ran out."), "Found: "+names(log.Findings)+".")
	case c.LongestNs >= cost.LongStop:
		return fmt.Sprintf("No single cause was found, yet one stop took %s. %s", duration(c.LongestNs), tune)
	case c.Heavy() && c.SpanNs > 0:
		return fmt.Sprintf("No single cause was found, yet the cost of collection is high. %s", tune)
	case log.Source.Doubted:
		return "What was read shows no fault, but the log is incomplete or was not all understood."
	case !log.Collects():
		return "The log holds no collection, so there is nothing to judge."
	case !log.Source.Shows.Pauses:
		return "No thread waited for memory. The log does not show pauses: they need -Xlog:gc*."
	case !log.Source.Shows.Stalls:
		return "What was read shows no fault, but it cannot show pacing, which may cost far more than the pauses."
	case !log.Source.Timed:
		return "No fault was found, but without time stamps the log cannot show how much time pauses take."
	}
	return "The log is too short to judge: so few collections give no share of the time, and no trend."
}

func names(findings []jvmlog.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Name)
	}
	return strings.Join(all, "; ")
}

// Account says what collection cost, and where the longest stop is.
func Account(log *jvmlog.Log) string {
	c := log.Cost
	of := func(ns int64) string {
		return span(ns) + when(c.SpanNs > 0, " of %s (%s)", span(c.SpanNs), percent(c.Share(ns)))
	}
	return sentences(
		when(c.StoppedNs > 0, "The application was stopped for %s.", of(c.StoppedNs)),
		when(c.StalledNs > 0, "Threads waited for memory for %s.", of(c.StalledNs)),
		when(!log.Source.Shows.Stalls, "The time that pacing held threads back is not recorded."),
		when(c.CyclingNs > 0 && c.SpanNs > 0, "A concurrent cycle was running for %s of the time.",
			percent(min(1, c.Share(c.CyclingNs)))),
		longestStop(log))
}

func longestStop(log *jvmlog.Log) string {
	if log.Cost.LongestNs == 0 {
		return ""
	}
	stop := slices.MaxFunc(log.Stops, func(a, b jvmlog.Stop) int { return cmp.Compare(a.MaxNs, b.MaxNs) })
	if log.Cost.LongestNs > stop.MaxNs {
		return fmt.Sprintf("The longest stop was %s, in which one collection followed another.", duration(log.Cost.LongestNs))
	}
	return fmt.Sprintf("The longest stop was %s (%s)%s.", duration(stop.MaxNs), stopLabel(stop),
		when(moment(stop.Moment) != "", ", at %s", moment(stop.Moment)))
}

// moment is "" for a log without a clock.
func moment(m jvmlog.Moment) string {
	switch {
	case !m.Date.IsZero():
		return m.Date.Format(DateLayout)
	case m.UptimeNs != nil:
		return fmt.Sprintf("%.3f s", float64(*m.UptimeNs)/1e9)
	}
	return ""
}

func stopLabel(stop jvmlog.Stop) string {
	switch results.Kind(stop.Kind) {
	case results.Young, results.Mixed, results.Full:
		return stop.Kind + ": " + stop.Cause
	}
	return stop.Cause
}

// Needs completes what a check lacked: a logging flag, or "" if no flag would give it.
func Needs(flag string, log *jvmlog.Log) string {
	switch {
	case flag == "":
		return "a longer run, with more collections of the old generation"
	case log.Source.Recording:
		return "a GC log, with " + flag
	}
	return flag
}

// Summary says in a line what was read.
func Summary(log *jvmlog.Log) string {
	jdk := "8 or earlier"
	if log.Source.Unified {
		jdk = "9 or later"
	}
	length := "no time stamps"
	if log.SpanNs > int64(time.Minute) {
		length = time.Duration(log.SpanNs).Round(time.Second).String()
	} else if log.Source.Timed {
		length = time.Duration(log.SpanNs).Round(time.Millisecond).String()
	}
	files := strings.Join(log.Files, ", ")
	if len(log.Files) > 3 {
		files = fmt.Sprintf("%s and %d more files", log.Files[0], len(log.Files)-1)
	}
	line := fmt.Sprintf("%s: %s on JDK %s, %s, %d young, %d full and %d other pauses",
		files, cmp.Or(log.Source.Title, "an unnamed collector"), cmp.Or(log.JDK, jdk), length,
		log.YoungPauses, log.FullPauses, log.OtherPauses)
	if cycles := log.GC.Old; cycles != nil && *cycles > 0 {
		line += "; " + page.Plural(*cycles, "concurrent cycle")
	}
	return line
}
