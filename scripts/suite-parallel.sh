#!/bin/sh
# Runs a suite with GNU parallel, one shard a machine, and merges the shards into one report.
#
#   scripts/suite-parallel.sh LOGIN,LOGIN,... SUITE DIR [FLAGS OF heaplab suite]
#
# A LOGIN is what ssh takes, or ":" for this machine. Each machine needs heaplab on PATH (or at
# HEAPLAB), and a remote one rsync. SUITE and DIR are relative paths: a suite file is copied out,
# and the trials are copied back. SHARDS sets another number of shards. Run it again to resume.
set -eu

if [ $# -lt 3 ]; then
	echo "usage: suite-parallel.sh LOGIN,LOGIN,... SUITE DIR [FLAGS]" >&2
	exit 2
fi
logins=$1 suite=$2 dir=$3
shift 3
heaplab=${HEAPLAB:-heaplab}
shards=${SHARDS:-$(echo "$logins" | tr , '\n' | grep -c .)}

set -- --quote "$heaplab" suite "$suite" --shard "{}/$shards" --out "$dir/shard-{}" "$@"
if [ "$logins" != : ]; then
	set -- --return "$dir/shard-{}/trials.jsonl" "$@"
	if [ -f "$suite" ]; then
		set -- --basefile "$suite" "$@"
	fi
fi
# One job a machine: two suites at once would measure each other.
status=0
seq "$shards" | parallel --jobs 1 --sshlogin "$logins" "$@" >/dev/null || status=1
"$heaplab" report "$dir" # which also says what failed
exit "$status"
