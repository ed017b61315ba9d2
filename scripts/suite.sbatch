#!/bin/sh
# Runs a suite as a Slurm job array, one shard a task, each on a node of its own.
#
#   sbatch --array=1-5 scripts/suite.sbatch SUITE DIR [FLAGS OF heaplab suite]
#   heaplab report DIR
#
# DIR must be on a file system that the nodes share. Submit the same array again to resume, or a
# part of it, such as --array=3, to resume those shards: DIR/array remembers the whole.
# SHARDS gives the number of shards where DIR does not know it.
# HEAPLAB names the program if it is not on PATH.
#SBATCH --job-name=heaplab
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --requeue
set -eu

if [ $# -lt 2 ] || [ -z "${SLURM_ARRAY_TASK_ID:-}" ]; then
	echo "usage: sbatch --array=1-N suite.sbatch SUITE DIR [FLAGS]" >&2
	exit 2
fi
suite=$1 dir=$2
shift 2
refuse() {
	echo "suite.sbatch: $*" >&2
	exit 2
}

if [ -f "$dir/array" ]; then
	read -r first shards <"$dir/array"
elif [ -n "${SHARDS:-}" ]; then
	first=1 shards=$SHARDS
else
	first=$SLURM_ARRAY_TASK_MIN shards=$SLURM_ARRAY_TASK_COUNT
	if [ "$first" -gt 1 ] || [ $((SLURM_ARRAY_TASK_MAX - first + 1)) -ne "$shards" ] ||
		[ -d "$dir/shard-$((shards + 1))" ]; then
		refuse "this array is only a part of the shards: give all, such as --array=1-5, or set SHARDS=5"
	fi
fi
if [ "$SLURM_ARRAY_TASK_MIN" -lt "$first" ] || [ "$SLURM_ARRAY_TASK_MAX" -ge $((first + shards)) ]; then
	refuse "$dir is for --array=$first-$((first + shards - 1)): keep within that, or choose another folder"
fi
shard=$((SLURM_ARRAY_TASK_ID - first + 1))

# Tasks start together, so the file must appear whole.
mkdir -p "$dir"
echo "$first $shards" >"$dir/array.$shard"
mv "$dir/array.$shard" "$dir/array"

exec "${HEAPLAB:-heaplab}" suite "$suite" --shard "$shard/$shards" --out "$dir/shard-$shard" "$@"
