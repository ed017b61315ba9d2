package hotspot

import (
	"runtime"

	"github.com/heaplab/heaplab/hotspot/internal/family"
	"github.com/heaplab/heaplab/hotspot/internal/jvm"
	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
	"github.com/heaplab/heaplab/internal/host"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// FlagSet is a JVM's command line in heaplab's terms.
type FlagSet struct {
	// Collector is heaplab's name for the collector, or "" if no flag picks one.
	Collector string
	// Settings are by heaplab's names, as in a results.Config.
	Settings map[string]string
	// Unmodelled holds the other flags as they were written, the last of each.
	Unmodelled []string
	// Words are all the options in their order, as the JVM would get them. Args does not use them.
	Words []string
	// Warnings say what a script left open, and whether the JVM would refuse the flags.
	Warnings []string
}

// ReadFlags reads JVM flags as a JDK release would; 0 stands for 17. The value is the flags, a
// pasted command line, or the path of a file of options or of a start script. Nothing is run.
func ReadFlags(value string, jdk int) (FlagSet, error) {
	o, err := jvmflags.Load(value, jdk)
	return flagsOf(o), err
}

// Args returns arguments that start a JDK release with these flags; 0 stands for f.UsualJDK. It also
// returns the flags that it left out, because that release would refuse them or the settings
// override them. It fails if the release lacks the collector or refuses a setting's value.
func (f FlagSet) Args(jdk int) (args, dropped []string, err error) {
	f.Settings, err = settings.Parse(f.Settings)
	if err != nil {
		return nil, nil, err
	}
	return f.options().Flags(jdk)
}

// UsualJDK returns the release that is assumed for these flags: 17, or 8 for a collector that 17 lacks.
func (f FlagSet) UsualJDK() int { return family.Named(f.Collector).UsualJDK() }

// Steering returns those unmodelled flags that a trial hands to a real JVM: the -XX switches and
// numbers. Agents, properties, logging, dumps and error commands belong to an application.
func (f FlagSet) Steering() []string { return jvm.Passable(f.Unmodelled) }

// Ergonomics says where a JVM on this machine would fill the gaps in these flags otherwise than a trial
// of cfg does: with another collector, or a heap that starts smaller.
func (f FlagSet) Ergonomics(cfg results.Config) []string {
	return f.options().Ergonomics(cfg.Collector, cfg.Settings, runtime.GOMAXPROCS(0), host.TotalMemory())
}

// JoinFlags writes flags as one line, for a shell or for ReadFlags.
func JoinFlags(flags []string) string { return jvmflags.Join(flags) }

// Collectors returns heaplab's names for the collectors that some release of HotSpot has.
func Collectors() []string { return family.Names() }

func flagsOf(o jvmflags.Options) FlagSet {
	return FlagSet{Collector: o.Collector, Settings: o.Settings, Unmodelled: o.Unmodelled,
		Words: o.Words, Warnings: o.Warnings}
}

func (f FlagSet) options() jvmflags.Options {
	return jvmflags.Options{Collector: f.Collector, Settings: f.Settings, Unmodelled: f.Unmodelled,
		Words: f.Words, Warnings: f.Warnings}
}
