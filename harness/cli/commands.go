package cli

// command is a struct of flags and arguments, tagged for kong. Each has a file of its own.
type command interface {
	// Help follows the summary in the command's help, and ends with an example.
	Help() string
	// run does the work. An error exits with status 1, or 2 if badInput made it.
	run(*env) error
}

type namedCommand struct {
	name, summary string
	command
}

// commands returns the commands in the order of the help.
func commands() []namedCommand {
	return []namedCommand{
		{"run", "Run one trial.", &runCommand{}},
		{"suite", "Run many trials, and write a report with plots.", &suiteCommand{}},
		{"report", "Write tables, plots and HTML from stored trials.", &reportCommand{}},
		{"plot", "Draw one figure from stored trials.", &plotCommand{}},
		{"compare", "Say what changed between two sets of trials, and whether it is significant.", &compareCommand{}},
		{"capture", "Record a Java program's heap, to replay it as a workload.", &captureCommand{}},
		{"tune", "Find better GC flags, or the least memory, for a program, log or workload.", &tuneCommand{}},
		{"log", "Read HotSpot GC logs, and diagnose them.", &logCommand{}},
		{"predict", "Predict from a GC log what other flags would do.", &predictCommand{}},
		{"stress", "Check collectors with random programs against a model.", &stressCommand{}},
		{"list", "List collectors, workloads, suites and settings.", &listCommand{}},
	}
}
