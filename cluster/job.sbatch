#!/usr/bin/env bash
# Usage: sbatch [--array=1-N] job.sbatch SCRIPT DIR [OPTION]...
#
# As a task of a job array, it computes one share of the script's first unfinished experiment into DIR. As a plain
# job, it gathers the shares, computes whatever is missing, and runs the script to its end.
#
#SBATCH --job-name=netrig
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

script=${1:?which script?}
folder=${2:?which checkpoint folder?}
shift 2
if [[ -n ${SLURM_ARRAY_TASK_ID:-} ]]; then
  # Not the count of tasks, so that `--array=3,N` does two shares of N again.
  set -- "$@" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_MAX"
fi
exec "${NETRIG:-netrig}" run --checkpoint="$folder" --threads "${SLURM_CPUS_PER_TASK:-1}" "$@" -- "$script"
