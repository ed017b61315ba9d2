package gclog

import (
	"bufio"
	"io"
	"strings"

	"github.com/heaplab/heaplab/hotspot/internal/jvmflags"
)

// commandLine starts the line on which JDK 7 and 8 log their -XX flags, error commands among them.
const commandLine = "CommandLine flags: "

// publicFlags returns what may be kept of that line. It has no quotes, so a value may hold spaces.
func publicFlags(line string) string {
	var words []string
	for word := range strings.SplitSeq(" "+line, " -XX:") {
		if word = strings.TrimSpace(word); word != "" {
			words = append(words, "-XX:"+word)
		}
	}
	return strings.Join(jvmflags.Public(words), " ")
}

// Copy copies a log with only the public flags of its command line.
func Copy(dst io.Writer, src io.Reader) error {
	in, out := bufio.NewReader(src), bufio.NewWriter(dst)
	for {
		line, err := in.ReadString('\n')
		if head, flags, found := strings.Cut(line, commandLine); found {
			line = head + commandLine + publicFlags(flags) + "\n"
		}
		out.WriteString(line) // Flush reports its error
		if err == io.EOF {
			return out.Flush()
		} else if err != nil {
			return err
		}
	}
}
