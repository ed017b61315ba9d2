package runner

import "github.com/prometheus/procfs"

const (
	// Other work counts once it takes this share of all the cores.
	busyShare = 0.2
	// The system counts time in ticks, so a few say little.
	ticksPerSecond = 100
	leastSeconds   = 4
)

// load is processor time so far, in seconds over all cores: the whole, and the part that other
// programs took. It is zero where the system does not tell.
type load struct{ all, others float64 }

func readLoad(mountPoint string) load {
	proc, err := procfs.NewFS(mountPoint)
	if err != nil {
		return load{}
	}
	system, systemErr := proc.Stat()
	self, selfErr := proc.Self()
	own, ownErr := self.Stat()
	if systemErr != nil || selfErr != nil || ownErr != nil {
		return load{}
	}
	cpu := system.CPUTotal
	working := cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ + cpu.Steal
	ours := own.CPUTime() + float64(own.CUTime+own.CSTime)/ticksPerSecond
	return load{all: working + cpu.Idle + cpu.Iowait, others: working - ours}
}

// busyUntil reports whether other programs kept the machine busy from l until now, and moves l on
// if the span was long enough to tell.
func (l *load) busyUntil(now load) bool {
	span, others := now.all-l.all, now.others-l.others
	if span < leastSeconds {
		return false
	}
	*l = now
	return others > busyShare*span
}
