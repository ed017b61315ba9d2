package unpack

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// messageNames are what shippers call the field that holds the line, the likeliest first.
var messageNames = []string{
	"message", "log", "msg", "raw", "line", "textpayload", "text", "body", "content", "logmessage", "logentry",
}

// writerWords appear in the names of fields that say where a line came from.
var writerWords = []string{"pod", "container", "host", "instance", "logstream"}

// messageRank is lower for a likelier name, and len(messageNames) for any other.
func messageRank(name string) int {
	name = strings.ToLower(strings.Trim(name, "@_ "))
	if rank := slices.Index(messageNames, name); rank >= 0 {
		return rank
	}
	return len(messageNames)
}

func namesWriter(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(writerWords, func(word string) bool { return strings.Contains(name, word) })
}

// record gathers the fields of one JSON object or CSV row.
type record struct {
	message, writer string
	rank            int
}

func newRecord(writer string) record { return record{writer: writer, rank: len(messageNames)} }

// field takes the likeliest name for the message, or failing that the longest value.
func (r *record) field(name, value string, isWriter bool) {
	const maxWriterBytes = 512
	rank := messageRank(name)
	switch {
	case rank == len(messageNames) && isWriter:
		if len(r.writer)+len(value) < maxWriterBytes {
			r.writer += " " + value
		}
	case rank < r.rank, rank == r.rank && len(value) > len(r.message):
		r.message, r.rank = value, rank
	}
}

// object reads a line that is JSON, and reports whether it was.
func (s *splitter) object(text, writer string) bool {
	for text != "" && text[0] == ' ' {
		text = text[1:]
	}
	if len(text) < 2 || text[0] != '{' && text[0] != '"' && text[1] != '{' {
		return false
	}
	if strings.HasPrefix(text, `{"log":"`) && strings.Contains(text, `","stream":"std`) {
		// Docker's own files are common and large, and a struct decodes several times faster.
		var docker struct {
			Log        string
			Kubernetes json.RawMessage
		}
		if json.Unmarshal([]byte(text), &docker) == nil && docker.Kubernetes == nil {
			s.message(docker.Log, writer)
			return true
		}
	}
	text = strings.TrimRight(text, ", \r\n")
	if text[0] == '"' { // one field of an indented document
		name, _, _ := strings.Cut(text[1:], `"`)
		if messageRank(name) == len(messageNames) {
			return false
		}
		text = "{" + text + "}"
	}
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return false
	}
	s.value(value, writer)
	return true
}

// value reads a record, or a list of them.
func (s *splitter) value(value any, writer string) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			s.value(item, writer)
		}
	case map[string]any:
		r := newRecord(writer)
		lists := r.fields(v, false)
		if r.rank == len(messageNames) && len(lists) > 0 {
			s.value(lists, r.writer)
		} else {
			s.message(r.message, r.writer)
		}
	}
}

// fields takes the strings of an object at any depth, and returns its lists.
func (r *record) fields(object map[string]any, isWriter bool) (lists []any) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		switch v := object[name].(type) {
		case string:
			r.field(name, v, isWriter || namesWriter(name))
		case map[string]any:
			lists = append(lists, r.fields(v, isWriter || namesWriter(name))...)
		case []any:
			lists = append(lists, v)
		}
	}
	return lists
}

// table is the state of a CSV file.
type table struct {
	// columns is nil unless the file has a header that names a message.
	columns []string
	comma   rune
	// pending gathers a row whose quoted field spans lines.
	pending []byte
	quotes  int
	buffer  *bufio.Reader
}

func (t *table) split(row string, comma rune) []string {
	if t.buffer == nil {
		t.buffer = bufio.NewReader(nil)
	}
	t.buffer.Reset(strings.NewReader(row))
	r := csv.NewReader(t.buffer)
	r.Comma, r.LazyQuotes = comma, true
	fields, _ := r.Read() // lazy quotes leave no error but an empty row
	return fields
}

const commas = ",;\t"

// row reads a line that is CSV, and reports whether it was.
func (s *splitter) row(text string) bool {
	t := &s.table
	if t.columns == nil {
		const headerWithin = 10
		return s.number <= headerWithin && t.header(text) || s.headlessRow(text)
	}
	t.pending = append(append(t.pending, text...), '\n')
	t.quotes += strings.Count(text, `"`)
	if t.quotes%2 == 0 || len(t.pending) > MaxLineBytes {
		s.endRow()
	}
	return true
}

func (t *table) header(text string) bool {
	const maxNameBytes = 64
	isProse := func(field string) bool { return len(field) > maxNameBytes || strings.ContainsAny(field, "[{:=") }
	isMessage := func(field string) bool { return messageRank(field) < len(messageNames) }
	for _, comma := range commas {
		fields := t.split(text, comma)
		if len(fields) > 1 && slices.ContainsFunc(fields, isMessage) && !slices.ContainsFunc(fields, isProse) {
			t.columns, t.comma = fields, comma
			return true
		}
	}
	return false
}

func (s *splitter) endRow() {
	t := &s.table
	if len(t.pending) == 0 {
		return
	}
	row := string(t.pending)
	t.pending, t.quotes = t.pending[:0], 0
	fields := t.split(row, t.comma)
	if len(fields) != len(t.columns) { // the message holds a comma that was not quoted
		s.message(row, "")
		return
	}
	r := newRecord("")
	for i, value := range fields {
		r.field(t.columns[i], value, namesWriter(t.columns[i]))
	}
	s.message(r.message, r.writer)
}

// headlessRow takes the longest field of a line that ends in a quoted one.
func (s *splitter) headlessRow(text string) bool {
	if text[len(text)-1] != '"' {
		return false
	}
	for _, comma := range commas {
		if !strings.Contains(text, string(comma)+`"`) && (text[0] != '"' || comma != '\t') {
			continue
		}
		r := newRecord("")
		for _, value := range s.table.split(text, comma) {
			r.field("", value, false)
		}
		s.message(r.message, "")
		return true
	}
	return false
}
