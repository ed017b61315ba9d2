package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heaplab/heaplab/harness"
	"github.com/heaplab/heaplab/harness/internal/engine"
	"github.com/heaplab/heaplab/hotspot"
	"github.com/heaplab/heaplab/internal/settings"
	"github.com/heaplab/heaplab/results"
)

// trialFlags choose one trial. A command embeds them and calls trial.
type trialFlags struct {
	Collector string `group:"Trial" placeholder:"NAME" help:"Collector; see \"heaplab list\". By default serial, or with --jvm-flags the one that a JVM would use."`
	Workload  string `group:"Trial" placeholder:"NAME" help:"Workload; see \"heaplab list\". Default: churn."`
	Threads   int    `group:"Trial" placeholder:"N" default:"1" help:"Mutator threads. Default: 1."`
	Seed      int64  `group:"Trial" placeholder:"N" default:"1" help:"Seed of the workload. Default: 1."`
	Warmup    int    `group:"Trial" placeholder:"N" help:"Untimed runs, and then a full collection, before the timed run."`
	Steady    bool   `group:"Trial" help:"Measure from the end of the workload's set-up."`
	Engine    string `group:"Trial" placeholder:"NAME" default:"heaplab" help:"What runs the trial: heaplab, hotspot (a real JVM) or go (Go's own collector)."`
	JDK       int    `name:"jdk" group:"Trial" placeholder:"N" help:"JDK release whose sizing rules and flags apply: 8, 11, 17, 21 and 25 are known. By default that of the hotspot engine, or 17 (8 for cms and parnew)."`
	paramFlags
	processFlags
	settingFlags

	// flags are the --jvm-flags, once trial has read them.
	flags hotspot.FlagSet
}

// processFlags steer the process of a trial without changing what it measures.
type processFlags struct {
	Timeout time.Duration `group:"Trial" placeholder:"DURATION" help:"Record a trial as timed out after this long. Default: 10m."`
	Java    []string      `group:"Trial" placeholder:"PATH" sep:"none" help:"JDK or java program of the hotspot engine. Repeatable: a trial takes the first that has its collector. By default from JAVA_HOME, then PATH."`
}

// trial returns the checked configuration that the flags choose, and what it runs with. It warns of
// flags that will do nothing.
func (f *trialFlags) trial(e *env) (results.Config, harness.Options, error) {
	opts, err := f.options(e)
	if err != nil {
		return results.Config{}, opts, err
	}
	cfg, err := f.config(e, opts)
	return cfg, opts, badInput(err)
}

func (f *trialFlags) config(e *env, opts harness.Options) (cfg results.Config, err error) {
	cfg = results.Config{
		Engine: results.Engine(strings.ToLower(f.Engine)), Workload: cmp.Or(f.Workload, "churn"),
		Threads: f.Threads, Seed: f.Seed, Warmup: f.Warmup, Steady: f.Steady,
	}
	facts := engine.FactsOf(cfg.Engine)
	cfg.Params, err = f.params()
	if err != nil {
		return cfg, err
	}
	own, err := f.values()
	if err != nil {
		return cfg, err
	}
	release := f.JDK
	if release != 0 {
		err = own.Set(settings.JDK.Name, strconv.Itoa(release))
	} else if facts.JVM {
		jdk, _ := hotspot.FindJDK(opts.Java, cmp.Or(strings.ToLower(f.Collector), engine.DefaultCollector))
		release = jdk.Release // Check reports a missing one
	} else {
		release = engine.CapturedJDK(results.Config{Workload: cfg.Workload, Collector: f.Collector}, engine.Options(opts))
	}
	if err != nil {
		return cfg, err
	}
	java, err := hotspot.ReadFlags(f.JVMFlags, release)
	if err != nil {
		return cfg, fmt.Errorf("--jvm-flags: %w", err)
	}
	java.Collector = cmp.Or(f.Collector, java.Collector)
	f.flags, cfg.Collector = java, java.Collector
	implied := java.Settings
	if !facts.OwnCollector {
		cfg.Collector = cmp.Or(java.Collector, engine.Collector(java, own))
		if !settings.Heap.Given(own) {
			implied = engine.SizeAsJVM(java, implied, f.Collector == "")
		}
	}
	cfg.Settings = engine.Overrule(implied, own)
	if facts.JVM {
		cfg.JVMFlags = java.Steering()
	}
	checked, err := harness.Check(cfg, opts)
	if errors.Is(err, hotspot.ErrNoJDK) && f.JDK != 0 {
		// --jdk still says what the flags are for, but the record must not claim that release.
		e.warn(fmt.Sprintf("found no JDK %d, so the rules are those of the JDK that runs: name one with --java", f.JDK))
		delete(cfg.Settings, settings.JDK.Name)
		checked, err = harness.Check(cfg, opts)
	}
	if err != nil {
		e.warn(java.Warnings...)
		return cfg, err
	}
	e.warn(engine.Warnings(java, checked)...)
	if !facts.OwnCollector {
		e.warn(append(engine.Ignored(checked, own), engine.UnknownRelease(checked)...)...)
	} else if java.Collector != "" && !strings.EqualFold(java.Collector, checked.Collector) {
		e.warn(fmt.Sprintf("the %s engine has only its own collector, so this is not %s", cfg.Engine, java.Collector))
	}
	return checked, nil
}

func (f *processFlags) options(e *env) (harness.Options, error) {
	if f.Timeout < 0 {
		return harness.Options{}, badInput(fmt.Errorf("--timeout %v is negative: give a duration such as 90s",
			f.Timeout))
	}
	java := strings.Join(f.Java, string(os.PathListSeparator))
	return harness.Options{Timeout: f.Timeout, Java: java, Workloads: e.workloads}, nil
}

type paramFlags struct {
	Param []string `group:"Trial" placeholder:"KEY=VALUE" sep:"none" help:"A parameter of the workload. Repeatable."`
}

func (f *paramFlags) params() (map[string]string, error) {
	params := map[string]string{}
	for _, param := range f.Param {
		key, value, ok := strings.Cut(param, "=")
		if !ok {
			return nil, fmt.Errorf("--param %q has no value: write KEY=VALUE, such as ops=1000", param)
		}
		params[strings.ToLower(key)] = value
	}
	return params, nil
}

// settingFlags are --jvm-flags, and a flag for each setting of internal/settings.
type settingFlags struct {
	JVMFlags string `name:"jvm-flags" group:"Trial" placeholder:"FLAGS" help:"HotSpot's flags, or a file of them, with the meaning that they have to a JVM on this machine. heaplab's own flags win over them."`
	// Settings points to a struct with a field for each setting, in the order of settings.All.
	Settings any `embed:""`
}

var placeholders = map[settings.Kind]string{
	settings.KindInt: "N", settings.KindDecimal: "X", settings.KindSize: "SIZE", settings.KindPercent: "PERCENT",
	settings.KindDuration: "DURATION", settings.KindChoice: "NAME",
}

// plainSettings leaves out jdk, which each command declares in words of its own.
func plainSettings() []*settings.Info {
	return slices.DeleteFunc(settings.All(), func(info *settings.Info) bool { return info == settings.JDK.Info })
}

// declareSettings builds the flags. It is called for every command that embeds them.
func (f *settingFlags) declareSettings() {
	var fields []reflect.StructField
	for i, info := range plainSettings() {
		help := info.Help
		if info.Default != "" {
			help += " Default: " + info.Default + "."
		}
		tag := fmt.Sprintf("name:%q group:%q help:%q ", info.Name, "Settings: "+string(info.Group), help)
		field := reflect.StructField{Name: fmt.Sprint("Setting", i)}
		if info.Kind == settings.KindBool {
			field.Type, field.Tag = reflect.TypeFor[*bool](), reflect.StructTag(tag+`negatable:""`)
		} else {
			tag += fmt.Sprintf("placeholder:%q", placeholders[info.Kind])
			field.Type, field.Tag = reflect.TypeFor[*string](), reflect.StructTag(tag)
		}
		fields = append(fields, field)
	}
	f.Settings = reflect.New(reflect.StructOf(fields)).Interface()
}

// given returns the text of each setting that has been given by its own flag.
func (f *settingFlags) given() map[string]string {
	given := map[string]string{}
	for i, info := range plainSettings() {
		if field := reflect.ValueOf(f.Settings).Elem().Field(i); !field.IsNil() {
			given[info.Name] = fmt.Sprint(field.Elem())
		}
	}
	return given
}

// values returns the settings given by their own flags.
func (f *settingFlags) values() (settings.Values, error) {
	values, err := settings.Parse(f.given())
	return values, badInput(err)
}
