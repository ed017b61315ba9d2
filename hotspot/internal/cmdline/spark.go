package cmdline

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/heaplab/heaplab/internal/units"
)

var sparkProgram = regexp.MustCompile(`(^|[/\\])(spark\d?-(submit|shell|sql)|pyspark)(\.cmd)?$`)

// sparkOptions are those that stand for a property.
var sparkOptions = map[string]string{
	"--master":              "spark.master",
	"--executor-memory":     "spark.executor.memory",
	"--driver-memory":       "spark.driver.memory",
	"--driver-java-options": "spark.driver.extraJavaOptions",
}

// fromSpark returns the options that the arguments of spark-submit give its executors, or its driver if
// they say nothing of executors or there are none.
func fromSpark(args, warnings []string) (Command, error) {
	properties := sparkProperties(args)
	of := func(role string) (memory, flags string) {
		prefix := "spark." + role + "."
		flags = properties[prefix+"defaultJavaOptions"] + " " + properties[prefix+"extraJavaOptions"]
		return properties[prefix+"memory"], strings.TrimSpace(flags)
	}
	memory, flags := of("executor")
	driverMemory, driverFlags := of("driver")
	switch {
	case memory+flags == "" || strings.HasPrefix(properties["spark.master"], "local"):
		memory, flags = driverMemory, driverFlags
	case driverMemory+driverFlags != "":
		warnings = append(warnings, "these are the flags of Spark's executors: for the driver, give its flags alone")
	}
	memory = cmp.Or(memory, "1g") // Spark's default
	if strings.Trim(memory, "0123456789") == "" {
		memory += "m"
	}
	if bytes, err := units.ParseSize(memory); err == nil {
		memory = units.ExactSize(bytes)
	} else if !strings.Contains(memory, "$") {
		return Command{}, fmt.Errorf("the memory of the Spark job: %w", err)
	}
	return Command{Words: append([]string{"-Xmx" + memory}, splitWords(flags)...), Warnings: warnings, Complete: true}, nil
}

// sparkProperties reads the options of spark-submit, up to the application.
func sparkProperties(args []string) map[string]string {
	properties := map[string]string{}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		switch {
		case strings.HasPrefix(name, "$") || slices.Contains([]string{"--verbose", "-v", "--supervise"}, name):
			continue
		case !strings.HasPrefix(name, "-"):
			return properties
		case !joined && i+1 < len(args):
			i++
			value = args[i]
		}
		if name == "--conf" || name == "-c" {
			name, value, _ = strings.Cut(value, "=")
			properties[name] = cmp.Or(properties[name+" option"], value)
		} else if property := sparkOptions[name]; property != "" {
			properties[property], properties[property+" option"] = value, value // an option wins over --conf
		}
	}
	return properties
}
