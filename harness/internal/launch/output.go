package launch

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// output keeps the end of what a run prints. It may hold secrets, so only known phrases leave it.
type output struct {
	copyTo io.Writer

	mu          sync.Mutex
	tail        []byte
	outOfMemory bool
}

func (o *output) Write(p []byte) (int, error) {
	o.scan(p)
	if o.copyTo != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.copyTo.Write(p) // the program must not block if this fails
	}
	return len(p), nil
}

func (o *output) scan(p []byte) {
	const (
		mostKept = 64 << 10
		mark     = "java.lang.OutOfMemoryError"
	)
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.tail) > 2*mostKept {
		o.tail = slices.Delete(o.tail, 0, len(o.tail)-mostKept)
	}
	from := max(0, len(o.tail)-len(mark))
	o.tail = append(o.tail, p...)
	o.outOfMemory = o.outOfMemory || bytes.Contains(o.tail[from:], []byte(mark))
}

// knownCauses are the ways in which java refuses to start, and the class of an uncaught exception.
var knownCauses = regexp.MustCompile(strings.Join([]string{
	`Could not find or load main class`, `Unable to access jarfile`, `no main manifest attribute`,
	`Unrecognized VM option '[+-]?\w+`, `Unrecognized option`, `Improperly specified VM option`,
	`Error occurred during initialization of \w+`, `Initial heap size set to a larger value than the maximum heap size`,
	`Too small \w+ heap`, `Multiple garbage collectors selected`, `Conflicting collector combinations`,
	`Option -XX:\+\w+ not supported`, `Could not reserve enough space`, `GC triggered before VM initialization`,
	`A fatal error has been detected by the Java Runtime Environment`, `Address already in use`,
	`Error opening log file`,
	`not found`, `Permission denied`, `No such file or directory`,
	`\bjavax?\.(?:[a-z]+\.)+[A-Z]\w*(?:Exception|Error)\b`,
}, "|"))

// cause returns the last few known phrases of the output.
func (o *output) cause() string {
	const most = 3
	o.mu.Lock()
	defer o.mu.Unlock()
	found := slices.Compact(knownCauses.FindAllString(string(o.tail), -1))
	return strings.ReplaceAll(strings.Join(found[max(0, len(found)-most):], "; "), "'", "")
}
