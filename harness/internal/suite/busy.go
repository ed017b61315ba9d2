package suite

import (
	"os"
	"strconv"
	"strings"
)

const (
	busyWarning = "the machine was busy with other work, which widens intervals and can favour some configurations"
	// Other work counts once it takes this share of all the cores.
	busyShare = 0.2
	// The system counts time in ticks, usually 100 a second on each core, so few say little.
	leastTicks = 400
)

// ticks is processor time so far: that of all cores, the idle part, and the part of this program
// with its finished children. It is zero where the system does not tell.
type ticks struct{ all, idle, own int64 }

func readTicks() ticks {
	system, _ := os.ReadFile("/proc/stat")
	process, _ := os.ReadFile("/proc/self/stat")
	return parseTicks(string(system), string(process))
}

// parseTicks reads the formats of proc(5).
func parseTicks(system, process string) ticks {
	line, _, _ := strings.Cut(system, "\n")
	states := strings.Fields(line)
	own := strings.Fields(process[strings.LastIndexByte(process, ')')+1:])
	if len(states) < 9 || len(own) < 15 {
		return ticks{}
	}
	sum := func(fields []string) (total int64) {
		for _, field := range fields {
			n, _ := strconv.ParseInt(field, 10, 64)
			total += n
		}
		return total
	}
	return ticks{all: sum(states[1:9]), idle: sum(states[4:6]), own: sum(own[11:15])}
}

// busyUntil reports whether other programs kept the machine busy from t until now, and moves t on
// if the span was long enough to tell.
func (t *ticks) busyUntil(now ticks) bool {
	span := now.all - t.all
	if span < leastTicks {
		return false
	}
	others := span - (now.idle - t.idle) - (now.own - t.own)
	*t = now
	return float64(others) > busyShare*float64(span)
}
