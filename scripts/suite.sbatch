#!/bin/sh
# Runs a suite as a Slurm job array, one shard a task, each on a node of its own.
#
#   sbatch --array=1-5 scripts/suite.sbatch SUITE DIR [FLAGS OF heaplab suite]
#   heaplab report DIR
#
# DIR must be on a file system that the nodes share. Submit the same array again to resume.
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
if [ $((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN + 1)) -ne "$SLURM_ARRAY_TASK_COUNT" ]; then
	echo "suite.sbatch: give the array as one range without gaps, such as --array=1-5" >&2
	exit 2
fi
shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))

exec "${HEAPLAB:-heaplab}" suite "$suite" --shard "$shard/$SLURM_ARRAY_TASK_COUNT" \
	--out "$dir/shard-$shard" "$@"
