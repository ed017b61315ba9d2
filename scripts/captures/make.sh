#!/bin/sh
# Makes the built-in captures again: all of them, or those named. Run it from the repository's root, on
# Debian 12 with openjdk-17-jdk-headless, openjdk-17-source, liblucene8-java, libhsqldb-java and libxalan2-java.
#
# Epochs end by the clock, so no two runs give the same file. A new one is a new configuration to every
# stored suite, and stays in the repository's history: replace one only for a reason.
set -eu

heaplab=${HEAPLAB:-go run ./cmd/heaplab}
sources=${JDK_SOURCES:-/usr/lib/jvm/openjdk-17/lib/src.zip}
out=${OUT:-workloads/captures}
drivers=hotspot/internal/predict/testdata/services
jars=/usr/share/java
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The second compiler removes allocations at moments that vary, so only the first runs.
capture() {
	name=$1
	shift
	$heaplab capture --force --out "$work/$name.capture" -- java -XX:TieredStopAtLevel=1 "$@"
	mv "$work/$name.capture" "$out/"
}

drive() {
	javac -d "$work" -cp "$2" "$drivers/$3.java"
	capture "$1" -cp "$work:$2" "$3" "$4"
}

for name in ${*:-lucene hsqldb javac xalan}; do
	case $name in
	lucene) drive lucene "$jars/lucene-core-8.7.0.jar" LuceneDrive 12000 ;;
	hsqldb) drive hsqldb "$jars/hsqldb.jar" HsqlDrive 30000 ;;
	xalan) drive xalan "$jars/xalan2.jar:$jars/serializer.jar" XalanDrive 20 ;;
	javac)
		module=java.logging
		(cd "$work" && jar xf "$sources" "$module/" && find "$module" -name '*.java' | sort |
			sed "s|^|$work/|" >files)
		capture javac com.sun.tools.javac.Main -nowarn -proc:none -d "$work/classes" \
			--patch-module "$module=$work/$module" "@$work/files"
		;;
	*)
		echo "no capture is named $name" >&2
		exit 2
		;;
	esac
done
