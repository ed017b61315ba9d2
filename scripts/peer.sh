#!/bin/sh
# Runs the speed cases on heaplab and on a real JVM, side by side, and prints the ratios.
#
#   scripts/peer.sh [FLAGS OF heaplab suite]
#   scripts/peer.sh --collector serial
#   scripts/peer.sh --java "$JDK17" --java "$JDK8"    # cms needs JDK 8
#
# HEAPLAB names a built program. Without it, this checkout is built.
set -eu

if [ -z "${HEAPLAB:-}" ]; then
	build=$(mktemp -d)
	trap 'rm -rf "$build"' EXIT
	HEAPLAB=$build/heaplab
	go build -C "$(dirname "$0")/.." -o "$HEAPLAB" ./cmd/heaplab
fi
"$HEAPLAB" suite hotspot "$@"
