package capture

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// attachment is the socket on which a JVM takes diagnostic commands, as jcmd sends them.
type attachment string

func attachTo(pid int) attachment {
	dir := "/tmp" // whatever TMPDIR says
	if runtime.GOOS == "darwin" {
		dir = os.TempDir()
	}
	return attachment(filepath.Join(dir, fmt.Sprint(".java_pid", pid)))
}

// ask returns the answer to a command. The JVM reads none during a pause, and answers when the work is done.
func (a attachment) ask(command string, args ...string) (string, error) {
	conn, err := net.Dial("unix", string(a))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	words := [5]string{"1", command} // the protocol's version, and always three arguments
	copy(words[2:], args)
	if _, err := io.WriteString(conn, strings.Join(words[:], "\x00")+"\x00"); err != nil {
		return "", err
	}
	reply, err := io.ReadAll(conn)
	status, text, _ := strings.Cut(string(reply), "\n")
	if err == nil && status != "0" {
		err = fmt.Errorf("the JVM refused %s", strings.Join(words[1:3], " "))
	}
	return text, err
}

// space is a part of the JVM's heap, by its addresses.
type space struct{ bottom, top, end uint64 }

func (s space) used() int64 { return int64(s.top - s.bottom) }

// Before JDK 21 old's line has a fourth address, ahead of its end.
var spaceLine = regexp.MustCompile(`(eden|the) +space .*\[0x(\w+), 0x(\w+),.* 0x(\w+)\)`)

// spacesIn reads Eden and old from the JVM's description of its heap.
func spacesIn(text string) (eden, old space, err error) {
	for _, match := range spaceLine.FindAllStringSubmatch(text, -1) {
		var addresses [3]uint64
		for i := range addresses {
			addresses[i], _ = strconv.ParseUint(match[2+i], 16, 64)
		}
		if s := (space{addresses[0], addresses[1], addresses[2]}); match[1] == "eden" {
			eden = s
		} else {
			old = s
		}
	}
	if eden.end == 0 || old.end == 0 {
		err = errors.New("the JVM does not describe its heap as HotSpot's Serial collector does")
	}
	return eden, old, err
}
