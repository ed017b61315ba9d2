package jvmflags

import (
	"os"
	"strings"
	"testing"
)

var scripts = []struct{ name, text, words, warning string }{
	{"start script", "#!/bin/sh\nJAVA_OPTS=\"-Xmx64m -XX:+UseG1GC\"\nexec java $JAVA_OPTS -jar app.jar -Xmx1g\n",
		"-Xmx64m -XX:+UseG1GC", "-Xmx1g is not between java and its program"},
	{"defaults and arrays", `: "${HEAP:=64m}"
opts=(-Xmx$HEAP "-XX:OnError=kill -9 %p")
opts+=(-Xmn${YOUNG:-8m})
"$JAVA_HOME/bin/java" "${opts[@]}" -cp "$CP" Main "$@" >log 2>&1 &`,
		"-Xmx64m '-XX:OnError=kill -9 %p' -Xmn8m", ""},
	{"tests of variables", `if [ "x$HEAP_OPTS" = "x" ]; then export HEAP_OPTS="-Xmx1G"; else HEAP_OPTS=-Xmx2G; fi
[[ -n $DEBUG ]] && HEAP_OPTS=-Xmx3G
[ -z "$GC" ] || HEAP_OPTS=-Xmx4G
exec $(dirname $0)/run-class.sh Server`, "-Xmx1G", ""},
	{"tests of the machine", `V=$(java -version 2>&1)
if [ "$V" -lt 9 ]; then GC=-XX:+UseParallelGC; else GC=-XX:+UseG1GC; fi
$JAVA $GC Main`, "-XX:+UseParallelGC", "whether line 2 applies"},
	{"functions", `JAVA=$(which java)
start() { nohup $JAVA $OPTS -jar a.jar; start; }
OPTS=-Xmx8m
case "$1" in stop) kill 1;; start) start;; esac`, "-Xmx8m", ""},
	{"unused and unknown", "MEM=-Xmx8m\njava $EXTRA_OPTS -Xmn1m Main", "-Xmn1m", "MEM is set, but"},
	{"from the environment", "A=1\njava $EXTRA_OPTS -Xmn1m Main", "-Xmn1m", "${EXTRA_OPTS} is known only when"},
	{"the JVM's own variables", "export JAVA_TOOL_OPTIONS=-Xmx8m\njava -Xmn1m Main", "-Xmx8m -Xmn1m", ""},
	{"no quotes", "JAVA_OPTS=-Xmx8m -XX:+UseG1GC\nexport B=-Xmn1m -Xss1m", "-Xmx8m -XX:+UseG1GC -Xmn1m -Xss1m", ""},
	{"batch file", "@echo off\r\nrem it's old\r\nset OPTS=-Xmx8m -Xmn1m\r\nif exist x (echo y)\r\njava -cp a;b %OPTS% Main\r\n",
		"-Xmx8m -Xmn1m", ""},
	{"Dockerfile", "FROM x\nENV JAVA_TOOL_OPTIONS \"-Xmn1m\"\nCMD [\"java\", \"-Xmx8m\",\"-jar\", \"a.jar\"]", "-Xmn1m -Xmx8m", ""},
	{"docker run", "#!/bin/sh\ndocker run -e JAVA_OPTS='-Xmx8m -Xmn1m' -p 1:1 image", "-Xmx8m -Xmn1m", ""},
	{"systemd", "[Service]\nEnvironment=\"OPTS=-Xmx8m -Xmn1m\"\nExecStart=/usr/bin/java $OPTS -jar a.jar", "-Xmx8m -Xmn1m", ""},
	{"Gradle", "org.gradle.jvmargs=-Xmx8m -Xmn1m\norg.gradle.daemon=true", "-Xmx8m -Xmn1m", ""},
	{"no flags", "#!/bin/sh\nexec ./server", "", "gives a JVM no flags"},
	{"Spark", `spark-submit --executor-memory 128m --conf "spark.executor.extraJavaOptions=-XX:+UseG1GC -Xss1m" job.jar`,
		"-Xmx128m -XX:+UseG1GC -Xss1m", ""},
	{"Spark in a script", "M=2gb\nspark-submit --driver-memory=1g \\\n --conf spark.executor.memory=$M a.jar --executor-memory 3g",
		"-Xmx2g", "Spark's executors"},
	{"Spark without executors", "spark-submit --master local[2] --executor-memory 2g --driver-java-options -Xss1m a.jar",
		"-Xmx1g -Xss1m", ""},
}

func TestScripts(t *testing.T) {
	for _, c := range scripts {
		o, err := Parse(c.text, 0)
		warnings := strings.Join(o.Warnings, "\n")
		if err != nil || o.Whole(o.Words) != c.words || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s: got %s, %q, %v\nwant %s, %q", c.name, o.Whole(o.Words), warnings, err, c.words, c.warning)
		}
	}
}

func TestNothingInAScriptIsRun(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		"touch a > b\nM=$(touch c)`touch d`\njava -Xmx${M}m Main <(touch e)": "known only when the script runs",
		"A=-Xmx8m\n" + strings.Repeat("A=\"$A $A\"\n", 99):                   "grow too large",
		"A=1\nif true; then": "line 2",
	} {
		if _, err := Parse(text, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("reading made %v", files)
	}
}

func TestNestingHasALimit(t *testing.T) {
	for _, pair := range [][2]string{
		{"(", " )"}, {"{ ", "; }"}, {"if true; then ", "; fi"}, {`x "$(`, `)"`}, {"x ${A:-$(", ")}"},
		{"case a in a) ", ";; esac"}, {"( # )\n", " )"},
	} {
		nested := func(depth int) string {
			return "A=-Xmx8m\n" + strings.Repeat(pair[0]+" ", depth) + "x " + strings.Repeat("a", 2000) + strings.Repeat(pair[1], depth)
		}
		if _, err := Parse(nested(100), 0); err != nil {
			t.Errorf("%s: %v", pair[0], err)
		}
		if _, err := Parse(nested(3000), 0); err == nil || !strings.Contains(err.Error(), "over 100 deep") {
			t.Errorf("%s: got %v", pair[0], err)
		}
	}
}
