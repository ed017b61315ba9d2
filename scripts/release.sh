#!/usr/bin/env bash
# Builds an archive for each platform, and their checksums.
# Usage: scripts/release.sh [FOLDER]    (default: dist)
set -euo pipefail
out=$(mkdir -p "${1:-dist}" && cd "${1:-dist}" && pwd)
cd "$(dirname "$0")/.."
version=$(git describe --tags --always --dirty)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

archives=()
for platform in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64; do
  name=heaplab-$version-${platform/\//-}
  mkdir "$stage/$name"
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -buildvcs=true -o "$stage/$name/" ./cmd/heaplab
  git archive HEAD README.md CHANGELOG.md docs workloads/captures/README.md | tar -x -C "$stage/$name" --exclude='*.go'
  if [[ $platform == windows/* ]]; then
    archives+=("$name.zip")
    (cd "$stage" && zip -qr - "$name") >"$out/$name.zip"
  else
    archives+=("$name.tar.gz")
    tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
  fi
done
cd "$out"
shasum -a 256 "${archives[@]}" | tee SHA256SUMS
