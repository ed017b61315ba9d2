package jvmflags

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heaplab/heaplab/internal/settings"
)

const elasticsearch = "## GC configuration\r\n-Xms1g\r\n-Xmx1g # half the machine\r\n\r\n8-13:-XX:+UseConcMarkSweepGC\r\n" +
	"8-13:-XX:CMSInitiatingOccupancyFraction=75\r\n14-:-XX:+UseG1GC\r\n8:-XX:+PrintGCDetails\r\n# -Xmx9g isn't used\r\n"

var readings = []struct {
	name, text string
	jdk        int
	collector  string
	settings   string
	unmodelled string
}{
	{"Cassandra", "-XX:+UseParNewGC -XX:+UseConcMarkSweepGC -XX:+CMSParallelRemarkEnabled -XX:SurvivorRatio=8 -XX:MaxTenuringThreshold=1 -XX:CMSInitiatingOccupancyFraction=75 -XX:+UseCMSInitiatingOccupancyOnly -XX:+UseTLAB -XX:+ResizeTLAB -XX:+AlwaysPreTouch -XX:-UseBiasedLocking", 0,
		"cms", "--pre-touch=true --tlab=true --resize-tlab=true --survivor-ratio=8 --max-tenuring=1 --cms-occupancy=75 --cms-occupancy-only=true", "-XX:+CMSParallelRemarkEnabled -XX:-UseBiasedLocking"},
	{"Kafka", "-server -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35 -XX:+ExplicitGCInvokesConcurrent", 0,
		"g1", "--pause-goal=20ms --ihop=35", "-XX:+ExplicitGCInvokesConcurrent"},
	{"Solr", "-XX:SurvivorRatio=4 -XX:TargetSurvivorRatio=90 -XX:MaxTenuringThreshold=8 -XX:+UseConcMarkSweepGC -XX:ConcGCThreads=4 -XX:ParallelGCThreads=4 -XX:PretenureSizeThreshold=64m", 0,
		"cms", "--survivor-ratio=4 --max-tenuring=8 --target-survivor-ratio=90 --pretenure=64m --gc-threads=4", "-XX:ConcGCThreads=4"},
	{"Elasticsearch on 8", elasticsearch, 8, "cms", "--heap=1g --cms-occupancy=75", "-XX:+PrintGCDetails"},
	{"Elasticsearch on 11", elasticsearch, 11, "cms", "--heap=1g --cms-occupancy=75", ""},
	{"Elasticsearch", elasticsearch, 0, "g1", "--heap=1g", ""},
	{"last wins", "-Xmx1g -XX:+UseG1GC -XX:MaxHeapSize=2147483648 -XX:-UseG1GC -XX:+UseSerialGC -Da=1 -XX:+X -Da=2 -XX:-X", 0, "serial", "--heap=2g", "-XX:-X -Da=***"},
	{"from ps", `app 812 /usr/bin/java -Xmx64M -cp "a b.jar" "-Dname=x y" --add-opens a/b=C Main -Xmx1g`, 0, "", "--heap=64m", "-Dname=*** --add-opens=***"},
	{"jar", "java -Xss512k \\\n  -Xmn8m -jar app.jar -Xmn9m", 0, "", "--stack=512k --young=8m", ""},
	{"start script", "export JAVA_OPTS=\"$JAVA_OPTS -Xmx1g -Xmn1m\" # sizes\nOPTS='-XX:-UseTLAB\n -XX:NewRatio=3'", 0, "", "--heap=1g --tlab=false --young=1m --new-ratio=3", ""},
	{"growing heap", "-Xms64m -Xmx1g -XX:NewSize=16m -XX:MaxNewSize=128m", 0, "",
		"--heap=1g --initial-young=16m --max-young=128m --initial-heap=64m", ""},
	{"fixed heap", "-Xms1g -Xmx1g -XX:NewSize=16m -XX:MaxNewSize=16m", 0, "", "--heap=1g --young=16m", ""},
	{"half of -Xmn", "-XX:+UseG1GC -Xmn16m -XX:MaxNewSize=128m", 0, "g1", "--initial-young=16m --max-young=128m", ""},
	{"-Xms alone", "-Xms64m", 0, "", "--initial-heap=64m", ""},
	{"first size alone", "-XX:InitialHeapSize=64m", 0, "", "--initial-heap=64m --min-heap-size=8m", ""},
	{"shrinking heap", "-Xms1g -Xmx1g -XX:MinHeapSize=64m", 0, "", "--heap=1g --initial-heap=1g --min-heap-size=64m", ""},
	{"fixed in a container", "-Xms64m -Xmx64m -XX:MaxRAM=1g", 0, "", "--heap=64m --max-ram=1g --initial-heap=64m", ""},
	{"fractions", "-XX:MaxRAMFraction=2 -XX:InitialRAMFraction=4 -XX:InitialRAMPercentage=10", 0, "",
		"--max-ram-percent=50 --initial-ram-percent=10", ""},
	{"hexadecimal", "-Xmx0x10000000 -XX:NewRatio=0x3 -XX:TLABSize=0X10k", 0, "", "--heap=256m --tlab-size=16k --new-ratio=3", ""},
	{"prefixes on one line", "8-13:-XX:+UseConcMarkSweepGC 14-:-XX:+UseG1GC -Xmx64m 8: -Xmn1m", 0, "g1", "--heap=64m", ""},
	{"as logged", "-XX:MaxHeapSize=67108864 -XX:OnOutOfMemoryError=kill -9 %p -XX:+UseSerialGC", 8, "serial",
		"--heap=64m", "-XX:OnOutOfMemoryError=***"},
	{"%p from ps", "java -XX:OnError=kill -9 %p -Xmx8m -XX:ErrorFile=hs_%p.log Main -Xmx9m", 0, "",
		"--heap=8m", "-XX:OnError=*** -XX:ErrorFile=***"},
	{"Windows", `C:\jdk\bin\java.exe -cp a;b -Dx=it's -Xmx8m Main`, 0, "", "--heap=8m", "-Dx=***"},
	{"unlocked for a setting", "-XX:+UnlockExperimentalVMOptions -XX:G1NewSizePercent=10", 0, "", "--min-young-percent=10", ""},
	{"always", "-XX:MaxTenuringThreshold=3 -XX:+AlwaysTenure", 0, "", "--max-tenuring=0", ""},
	{"never", "-XX:+AlwaysTenure -XX:+NeverTenure", 0, "", "--max-tenuring=16", ""},
	{"never undone", "-XX:+NeverTenure -XX:-NeverTenure", 0, "", "", ""},
	{"defaults", "-XX:CMSInitiatingOccupancyFraction=-1 -XX:ParallelGCThreads=0 -XX:+UseCompressedOops", 0, "", "", ""},
	{"wide on 8", "-XX:+UseParNewGC -XX:-UseCompressedOops", 0, "parnew", "--compressed-class-pointers=false", "-XX:-UseCompressedOops"},
	{"wide on 17", "-XX:-UseCompressedOops", 17, "", "", "-XX:-UseCompressedOops"},
	{"parallel old", "-XX:+UseParallelOldGC -XX:ThreadStackSize=256", 0, "parallel", "--stack=256k --parallel-old=true", ""},
	{"beyond heaplab", "-XX:+UseZGC -Xss64m -XX:G1HeapRegionSize=64m", 0, "zgc", "", "-Xss64m -XX:G1HeapRegionSize=64m"},
	{"Shenandoah", "-XX:+UseShenandoahGC", 0, "shenandoah", "", ""},
	{"Latin-1 comment", "# Gr\xf6\xdfe\n-Xmx32m\n-XX:+UseG1GC", 0, "g1", "--heap=32m", ""},
	{"sbt", "-J-Xmx32m\n-J-XX:+UseG1GC", 0, "g1", "--heap=32m", ""},
	{"word processor", "JAVA_OPTS=“–Xmx32m -XX:+UseG1GC”", 0, "g1", "--heap=32m", ""},
	{"service wrapper", "wrapper.java.additional.1=-XX:+UseG1GC\nwrapper.java.maxmemory=32", 0, "g1", "--heap=32m", ""},
	{"old spelling", "java -ms8m -mx32m Main", 0, "", "--heap=32m --initial-heap=8m", ""},
	{"maximum of another release", "8:-Xmx32m\n# -Xmx1g\n-Xmn1m", 17, "", "--young=1m", ""},
	{"letter case", "-xx:+useserialgc -XMX1G", 0, "serial", "--heap=1g", ""},
}

func sorted(words string) string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(words)), " ")
}

func TestParse(t *testing.T) {
	for _, c := range readings {
		o, err := Parse(c.text, c.jdk)
		got := []string{o.Collector, sorted(strings.Join(o.Settings.Flags(), " ")), strings.Join(append(o.Unmodelled, o.Withheld...), " ")}
		if want := []string{c.collector, sorted(c.settings), c.unmodelled}; err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v\nwant %q", c.name, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"-XX:+UseSerialGC -XX:+UseG1GC": "each pick a collector",
		"-Xmxlots":                      "is not a size",
		"-Xms2g -Xmx1g":                 "-Xms2g is larger than -Xmx1g",
		"-XX:MaxTenuringThreshold=20":   "give 0 to 16",
		"-XX:UseTLAB":                   "write -XX:+UseTLAB",
		"-Xmx1g Xmn64m":                 `"Xmn64m" is not a JVM flag`,
		"SOLR_HEAP=2g\nGC=-XX:+UseG1GC": "SOLR_HEAP gives a size",
		"A=1\nARGS=start,-Xmx2g":        "line 2 gives the heap's maximum",
		"-Xss1m\n--jvm-arg=-Xmx2g":      "line 2 gives the heap's maximum",
		"A=1\njava $(echo -Xmx2g) Main": "line 2 gives the heap's maximum",
		"-XX:VMOptionsFile=more":        "names another file",
		"missing.options":               "missing.options",
	} {
		if _, err := Load(text, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestLoadReadsAFileSavedOnWindows(t *testing.T) {
	data := []byte{0xff, 0xfe}
	for _, b := range []byte(elasticsearch) {
		data = append(data, b, 0)
	}
	path := filepath.Join(t.TempDir(), "jvm.options")
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	for _, value := range []string{path, "@" + path} {
		if o, err := Load(value, 0); err != nil || o.Collector != "g1" || o.Settings["heap"] != "1g" {
			t.Errorf("%s: got %v, %v", value, o, err)
		}
	}
}

func TestFlags(t *testing.T) {
	for _, c := range []struct {
		collector, text string
		jdk             int
		want, dropped   string
	}{
		{"serial", "-Xmx256m -Xmn64m -XX:+NeverTenure", 17, "-XX:+UseSerialGC -Xms256m -Xmx256m -Xmn64m -XX:MaxTenuringThreshold=16", ""},
		{"cms", "-Xms4m -Xmx8m -XX:+NeverTenure", 0, "-XX:+UseConcMarkSweepGC -Xmx8m -XX:+NeverTenure -Xms4m", ""},
		{"g1", "-XX:+UseZGC -XX:+UseCMSInitiatingOccupancyOnly -XX:-UseBiasedLocking -Da=b", 25, "-XX:+UseG1GC", "-XX:-UseBiasedLocking -XX:+UseCMSInitiatingOccupancyOnly"},
		{"serial", "-XX:+UseParallelOldGC", 8, "-XX:+UseSerialGC", "-XX:+UseParallelOldGC"},
		{"", "-XX:MaxRAMFraction=2 -XX:G1ConcRefinementGreenZone=4 -XX:+UseCGroupMemoryLimitForHeap", 25,
			"-XX:MaxRAMPercentage=50.0", "-XX:G1ConcRefinementGreenZone=4 -XX:+UseCGroupMemoryLimitForHeap"},
		{"g1", "-XX:+UnlockDiagnosticVMOptions -XX:-G1UsePreventiveGC -XX:-UnlockDiagnosticVMOptions -XX:G1NewSizePercent=9", 17,
			"-XX:+UnlockDiagnosticVMOptions -XX:+UnlockExperimentalVMOptions -XX:+UseG1GC -XX:G1NewSizePercent=9 -XX:-G1UsePreventiveGC", ""},
		{"", "-XX:+IgnoreUnrecognizedVMOptions -XX:+Mine", 17, "-XX:+IgnoreUnrecognizedVMOptions -XX:+Mine", ""},
		{"cms", "", 17, "JDK 17 has no cms collector, which needs JDK 13 or earlier", ""},
		{"refcount", "", 17, "HotSpot has no refcount collector: choose from serial, parallel, cms, parnew, g1, shenandoah, zgc, epsilon", ""},
		{"serial", "-XX:TLABSize=1k", 17, "HotSpot refuses a tlab-size under min-tlab-size: give at least 2k", ""},
		{"g1", "-Xmx256m -XX:TLABSize=1m", 17, "a JVM cannot start with a TLAB this large in this heap: give at most 512k", ""},
		{"parallel", "-Xmx8m -XX:TLABSize=2m", 25, "a JVM cannot start with a TLAB this large in this heap: give at most 512k", ""},
		{"serial", "-Xmn64k", 8, "a JVM cannot start in an Eden of 64 KiB: raise young, so that Eden has 384 KiB", ""},
		{"g1", "-XX:MinTLABSize=32k", 17, "JDK 17 refuses a min-tlab-size over 8k under this collector", ""},
	} {
		o, _ := Parse(c.text, c.jdk)
		o.Collector = c.collector
		flags, dropped, err := o.Args(c.jdk)
		got := Join(flags)
		if err != nil {
			got = err.Error()
		}
		if got != c.want || Join(dropped) != c.dropped {
			t.Errorf("%s: got %q without %q\nwant %q without %q", c.text, got, dropped, c.want, c.dropped)
		}
	}
}

func TestWhatAJVMRefusesIsSaid(t *testing.T) {
	for _, c := range []struct {
		text string
		jdk  int
		want string
	}{
		{"-XX:+UseG1GC -XX:ParallelGCThreads=0", 0, "JDK 17 refuses these flags, and would not start: -XX:+UseG1GC needs"},
		{"-XX:+UseSerialGC -XX:ParallelGCThreads=0", 0, ""},
		{"-XX:MaxTenuringThreshold=16", 8, "give at most 15"},
		{"-XX:+NeverTenure", 8, ""},
		{"-XX:MaxRAMFraction=2", 25, "no flag -XX:MaxRAMFraction=2"},
		{"-XX:MaxRAMFraction=2", 17, ""},
		{"-XX:MaxRAMPercentage=50", 8, "as -XX:MaxRAMPercentage=50.0"},
		{"-XX:G1NewSizePercent=10 -XX:+UnlockExperimentalVMOptions", 17, "must come after -XX:+UnlockExperimental"},
		{"-XX:G1HeapWastePercent=101", 17, "give at most 100"},
		{"-Xmx0x4000000", 8, "as -Xmx64m"},
		{"-XX:+UseZGC -Xmx4m", 25, "give at least 6m"},
		{"-Xmx8m -XX:G1HeapRegionSize=4m", 17, "give at least 12m"},
		{"-XX:+UseSerialGC -XX:+UseParallelOldGC", 8, "contradicts"},
		{"-XX:+UseShenandoahGC -XX:ShenandoahGCHeuristics=aggressive", 17, "after -XX:+UnlockDiagnostic"},
		{"-XX:ParallelGCThreads=0", 8, "UseParallelGC needs"},
		{"-Xmx4m -XX:+AggressiveOpts", 8, "cannot start in an Eden"},
		{"-XX:+UseParallelGC -Xms512m -XX:TLABWasteTargetPercent=25", 21, "tlab-waste-target over 16"},
		{"-XX:+UnlockExperimentalVMOptions -XX:+UseZGC -XX:ZCollectionInterval=12", 11, ""},
		{"-Xmx1.5g", 17, "write -Xmx1.5g as -Xmx1536m"},
		{"-XX:+UseConcMarkSweepGC", 17, "JDK 17 has no cms"},
		{"-XX:+UseConcMarkSweepGC -XX:MaxPermSize=64m", 0, ""},
		{"-XX:+NewInThatRelease", 26, ""},
	} {
		o, err := Parse(c.text, c.jdk)
		if got := strings.Join(o.Warnings, "\n"); err != nil || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s on %d: got %q, %v; want %q", c.text, c.jdk, got, err, c.want)
		}
	}
}

func TestTheCollectorIsTheJVMsChoice(t *testing.T) {
	for _, c := range []struct {
		text       string
		jdk, cores int
		want       string
	}{
		{"-Xmx1g", 17, 4, "g1"},
		{"-Xmx1g", 8, 4, "parallel"},
		{"-Xmx1g", 17, 1, "serial"},
		{"-Xmx1g", 27, 1, "g1"},
		{"-XX:+UseSerialGC", 17, 4, "serial"},
		{"-XX:ActiveProcessorCount=1", 17, 4, "serial"},
		{"-XX:+NeverActAsServerClassMachine", 17, 4, "serial"},
		{"-XX:MaxRAM=512m", 17, 4, "g1"},
	} {
		o, _ := Parse(c.text, c.jdk)
		if got := o.CollectorOn(c.cores, 8<<30); got != c.want {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

func TestPrivateValuesComeOutOnlyThroughWhole(t *testing.T) {
	for _, private := range []string{
		"-Ddb.password=SECRET", "-DSECRET", "-Dpw=a SECRET", "-Dpw=a -SECRET", "-javaagent:a.jar=key=SECRET",
		"-agentlib:SECRET", "-XX:OnError=notify --token SECRET", "-xx:onerror=SECRET", "-XX:Vendor=SECRET",
		"-XX:LogFile=SECRET", "-Xlog:gc:file=SECRET", "--add-opens SECRET", "--SECRET", "-Xbootclasspath/p:SECRET",
		"@SECRET", "-XX:Flags=SECRET", "'-Xms8m -Dpw=SECRET'", "-cp SECRET", "Main SECRET -XX:OnError=SECRET",
		"-Dpw='SECRET", "-Dpw=$(SECRET", "<<SECRET",
	} {
		for _, form := range []string{"-Xmx64m %s", "java -Xmx64m %s Main", "A=1\njava -Xmx64m %s Main", "A=1\nrun -X%s"} {
			for _, jdk := range []int{8, 17} {
				o, err := Parse(fmt.Sprintf(form, private), jdk)
				args, dropped, _ := o.Args(jdk)
				encoded, _ := json.Marshal(o)
				if all := fmt.Sprintf("%#v %s %v %v %v", o, encoded, err, args, dropped); strings.Contains(all, "SECRET") {
					t.Errorf("%q on JDK %d shows %s", fmt.Sprintf(form, private), jdk, all)
				}
			}
		}
	}
	o, _ := Parse("-Da=1 -Xmx64m '-XX:OnError=kill -9 %p' -XX:+UseG1GC -Xlog:gc -Db=2", 8)
	got := o.Whole([]string{"-Xmx1g", "-XX:+UseG1GC", "-Xmn8m"})
	if want := "-Da=1 -Xmx1g '-XX:OnError=kill -9 %p' -XX:+UseG1GC -Db=2 -Xmn8m"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Whatever is accepted must keep its meaning when written and read again.
func FuzzParse(f *testing.F) {
	for _, c := range readings {
		f.Add(c.text)
	}
	for _, c := range scripts {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		o, err := Parse(text, 11)
		if err != nil {
			return
		}
		if _, err := settings.Parse(o.Settings); err != nil {
			t.Fatal(err)
		}
		flags, dropped, err := o.Args(11)
		if err != nil || len(dropped) > 0 {
			return
		}
		again, err := Parse(Join(flags), 11)
		if err != nil || again.Collector != o.Collector || !maps.Equal(again.Settings, o.Settings) {
			t.Fatalf("%v was written as %q and read as %v, %v", o, flags, again, err)
		}
	})
}

func TestADerivedTLABSizeIsLeftOut(t *testing.T) {
	if err := Check([]string{"-XX:TLABSize=0"}, 17); err == nil || !strings.Contains(err.Error(), "leave it out") {
		t.Errorf("JDK 17 refuses it, and Check says %v", err)
	}
	flags, _, err := Options{Collector: "serial", Settings: settings.Values{"tlab-size": "0"}}.Args(17)
	if err != nil || strings.Contains(Join(flags), "TLABSize") {
		t.Errorf("printed %v: %v", flags, err)
	}
}
