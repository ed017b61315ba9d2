package gclog

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heaplab/heaplab/results"
)

// Real recordings hold their machine's environment, so these tests write their own.

const (
	secret = "hunter2-planted"
	bornMs = 1_741_089_600_000 // 2025-03-04 12:00 UTC
)

// recordedTypes are described as "name field:type…", where * marks a pool's key. The index is the id.
var recordedTypes = []string{
	2: "long", "int", "boolean", "java.lang.String",
	"Name text:java.lang.String",
	"VirtualSpace start:long committedSize:long",
	"jdk.JVMInformation startTime:long jvmVersion:java.lang.String jvmArguments:java.lang.String jvmStartTime:long",
	"jdk.InitialEnvironmentVariable startTime:long key:java.lang.String value:java.lang.String",
	"jdk.GCConfiguration startTime:long youngCollector:*Name oldCollector:*Name parallelGCThreads:int",
	"jdk.BooleanFlag startTime:long name:java.lang.String value:boolean origin:*Name",
	"jdk.GarbageCollection startTime:long duration:long gcId:int name:*Name cause:*Name",
	"jdk.GCPhasePause startTime:long duration:long gcId:int name:java.lang.String",
	"jdk.GCHeapSummary startTime:long gcId:int when:*Name heapSpace:VirtualSpace heapUsed:long",
	"jdk.ExecuteVMOperation startTime:long duration:long operation:*Name safepoint:boolean",
}

func typeID(name string) int {
	return slices.IndexFunc(recordedTypes, func(t string) bool { return t == name || strings.HasPrefix(t, name+" ") })
}

// pooled is a name that is written as a key.
type pooled string

type chunkWriter struct {
	records []byte
	names   []pooled
}

func (w *chunkWriter) encode(values ...any) (data []byte) {
	for _, value := range values {
		switch v := value.(type) {
		case int:
			data = binary.AppendUvarint(data, uint64(v))
		case string:
			data = append(binary.AppendUvarint(append(data, 3), uint64(len(v))), v...)
		case pooled:
			w.names = append(w.names, v)
			data = binary.AppendUvarint(data, uint64(len(w.names)))
		}
	}
	return data
}

func (w *chunkWriter) record(id int, values ...any) {
	body := w.encode(append([]any{id}, values...)...)
	size := len(body) + 3 // padded to three bytes
	w.records = append(append(w.records, byte(size)|0x80, byte(size>>7)|0x80, byte(size>>14)), body...)
}

func (w *chunkWriter) event(name string, values ...any) { w.record(typeID("jdk."+name), values...) }

func (w *chunkWriter) metadata() {
	var table, tree []any
	element := func(name string, children int, attributes ...string) {
		table, tree = append(table, name), append(tree, len(table), len(attributes)/2)
		for _, text := range attributes {
			table, tree = append(table, text), append(tree, len(table))
		}
		tree = append(tree, children)
	}
	element("root", len(recordedTypes)-1)
	element("region", 0, "gmtOffset", "3600000")
	for id := 2; id < len(recordedTypes); id++ {
		words := strings.Fields(recordedTypes[id])
		element("class", len(words)-1, "name", words[0], "id", fmt.Sprint(id))
		for _, field := range words[1:] {
			name, class, _ := strings.Cut(field, ":")
			class, isKey := strings.CutPrefix(class, "*")
			element("field", 0, "name", name, "class", fmt.Sprint(typeID(class)), "constantPool", fmt.Sprint(isKey))
		}
	}
	w.record(0, slices.Concat([]any{0, 0, 0, len(table)}, table, tree)...)
}

// chunk returns young collections of 5 ms, one a second, and then a thread dump. A tick is a microsecond.
func chunk(from, to int) []byte {
	var w chunkWriter
	w.event("InitialEnvironmentVariable", 0, "PASSWORD", secret)
	w.event("JVMInformation", 0, "OpenJDK 64-Bit Server VM (17.0.9+9) for linux-amd64 JRE (17.0.9+9)", "-Dkey="+secret, bornMs)
	w.event("GCConfiguration", 0, pooled("ParallelScavenge"), pooled("ParallelOld"), 4)
	w.event("BooleanFlag", 0, "UseParallelGC", 1, pooled("Command line"))
	w.event("BooleanFlag", 0, secret, 1, pooled("Command line"))
	for id := to - 1; id >= from; id-- { // events are in no order
		at := (id + 1) * 1e6
		w.event("GarbageCollection", at, 5000, id, pooled("ParallelScavenge"), pooled("Allocation Failure"))
		w.event("GCPhasePause", at, 5000, id, "GC Pause")
		w.event("GCHeapSummary", at, id, pooled("Before GC"), 0, 256<<20, 110<<20)
		w.event("GCHeapSummary", at, id, pooled("After GC"), 0, 256<<20, 10<<20)
	}
	w.event("ExecuteVMOperation", to*1e6+100_000, 300_000, pooled("ThreadDump"), 1)
	pool := []any{0, 0, 0, 0, 1, typeID("Name"), len(w.names)}
	for i, name := range w.names {
		pool = append(pool, i+1, string(name))
	}
	w.record(1, pool...)
	const headerBytes = 68
	metadataAt := headerBytes + len(w.records)
	w.metadata()
	header, _ := binary.Append([]byte("FLR\x00\x00\x02\x00\x01"), binary.BigEndian,
		[]int64{int64(headerBytes + len(w.records)), 0, int64(metadataAt), bornMs * 1e6, 0, 0, 1e6})
	return slices.Concat(header, []byte{0, 0, 0, 1}, w.records)
}

func TestRecording(t *testing.T) {
	log := read(t, string(chunk(0, 3))+string(chunk(3, 5)), Options{})
	want := JVM{Collector: "parallel", Version: "17.0.9", Unified: true, Recorded: true, Flags: "-XX:+UseParallelGC", Workers: 4}
	if log.JVM != want || log.YoungPauses != 5 || log.Trial.GC.PauseTotalNs != 25e6 || *log.AllocationRate != 100<<20 {
		t.Errorf("%+v, %d young, %+v", log.JVM, log.YoungPauses, log.Trial.GC)
	}
	if stop := log.Stops[0]; stop.Cause != "ThreadDump" || stop.TotalNs != 600e6 || stop.Date.Format(time.RFC3339) != "2025-03-04T13:00:03+01:00" {
		t.Errorf("%+v", stop)
	}
	if strings.Contains(fmt.Sprintf("%+v", *log), secret) {
		t.Error("the secret was read")
	}
}

func TestRecordingCutOrRepeated(t *testing.T) {
	first, second := string(chunk(0, 3)), string(chunk(3, 5))
	if log := read(t, first+second[:200], Options{}); log.YoungPauses != 3 || len(log.Trial.Warnings) != 1 {
		t.Errorf("cut in its second chunk: %d young, %q", log.YoungPauses, log.Trial.Warnings)
	}
	// A JVM marks the chunk that it is writing, whose size is then that of what it has flushed. JDK 11 gives it none.
	open, sizeless := second[:64]+"\x04"+second[65:], second[:8]+strings.Repeat("\x00", 60)
	for rest, want := range map[string]int64{open + second[68:]: 5, sizeless + second[68:]: 3} {
		if log := read(t, first+rest, Options{}); log.YoungPauses != want || len(log.Trial.Warnings) != 1 {
			t.Errorf("still being written: %d young, not %d, and %q", log.YoungPauses, want, log.Trial.Warnings)
		}
	}
	if log := read(t, first+second+first+second, Options{}); log.YoungPauses != 5 || log.Restarts != 0 {
		t.Errorf("twice: %d young, %d restarts", log.YoungPauses, log.Restarts)
	}
	for cut := 4; cut < len(first); cut += 97 {
		if _, err := Read(strings.NewReader(first[:cut]), Options{}); err == nil || !strings.Contains(err.Error(), "inside its first chunk") {
			t.Errorf("cut at %d: %v", cut, err)
		}
	}
}

// No damage to one byte may bring out what stands beside the fields that are read.
func TestDamagedRecordingKeepsItsSecrets(t *testing.T) {
	whole := chunk(0, 1)
	for i := range whole {
		damaged := slices.Clone(whole)
		damaged[i] ^= 1 << (i % 8)
		log, err := Read(bytes.NewReader(damaged), Options{})
		if err == nil {
			checkSums(t, log)
		}
		if text := fmt.Sprintf("%+v %v", log, err); strings.Contains(text, secret) {
			t.Errorf("damage at %d: %s", i, text)
		}
	}
}

// checkSums holds for whatever is read.
func checkSums(t *testing.T, log *Log) {
	var total int64
	for _, pause := range log.Trial.Pauses {
		total += pause.DurationNs
		if pause.DurationNs < 0 || pause.StartNs < 0 {
			t.Errorf("pause %+v", pause)
		}
	}
	counted := log.YoungPauses + log.FullPauses + log.OtherPauses
	if !log.Trial.Truncated && (total != log.Trial.GC.PauseTotalNs || counted != int64(len(log.Trial.Collections))) {
		t.Errorf("the timeline has %d events and %d ns, the sums %+v", len(log.Trial.Collections), total, log.Trial.GC)
	}
	for _, stop := range log.Stops {
		if stop.TotalNs < 0 || stop.Kind == string(results.Full) && log.FullPauses == 0 {
			t.Errorf("stop %+v", stop)
		}
	}
}

func FuzzRecording(f *testing.F) {
	f.Add(chunk(0, 2)[4:])
	f.Add(slices.Concat(chunk(0, 1), chunk(1, 2))[4:])
	f.Fuzz(func(t *testing.T, data []byte) {
		if log, err := Read(strings.NewReader("FLR\x00"+string(data)), Options{}); err == nil {
			checkSums(t, log)
		}
	})
}

func TestArchiveOfALogAndItsRecording(t *testing.T) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, member := range [][2]string{
		{"gc.log.1", young("", 3, 2)}, {"README", "hello"}, {"app.jfr", string(chunk(0, 3))},
		{"gc.log.0", young("", 1, 0) + young("", 2, 1)},
	} {
		body, _ := w.Create(member[0])
		body.Write([]byte(member[1]))
	}
	w.Close()
	log := read(t, archive.String(), Options{})
	if log.YoungPauses != 3 || log.Restarts != 0 || len(log.Files) != 2 || len(log.Trial.Warnings) != 1 {
		t.Errorf("%d young, %+v, %q", log.YoungPauses, log.Log, log.Trial.Warnings)
	}
}
