package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// standardOutput answers for all that the commands print: a failed write fails the command, and
// with --json a command that fails prints one object that has the cause.
type standardOutput struct {
	file io.Writer
	json bool

	held bytes.Buffer // the object, until it is known how the command ended
	err  error        // of the first write that failed
}

func (o *standardOutput) Write(p []byte) (int, error) {
	if o.json {
		return o.held.Write(p)
	}
	o.pass(p)
	return len(p), nil
}

func (o *standardOutput) pass(p []byte) {
	if o.err == nil {
		_, o.err = o.file.Write(p)
	}
}

// finish takes the command's error, and returns it or else that of a write.
func (o *standardOutput) finish(err error) error {
	if o.json {
		o.pass(withError(o.held.Bytes(), err))
	}
	if err == nil && o.err != nil {
		return fmt.Errorf("cannot write the results: %w", o.err)
	}
	return err
}

// withError adds the key "error" to a JSON object, unless it has one. No text is an empty object.
func withError(object []byte, err error) []byte {
	if err == nil {
		return object
	}
	var keys map[string]json.RawMessage
	json.Unmarshal(object, &keys)
	if keys["error"] != nil {
		return object
	}
	cause, _ := json.Marshal(err.Error())
	if len(keys) == 0 {
		return fmt.Appendf(nil, `{"error":%s}`+"\n", cause)
	}
	return fmt.Appendf(object[:bytes.LastIndexByte(object, '}')], `,"error":%s}`+"\n", cause)
}
