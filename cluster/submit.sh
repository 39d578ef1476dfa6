#!/usr/bin/env bash
# Submits a job array of shards and the job that gathers them, and prints the gathering job's id.
set -euo pipefail

usage() {
  cat >&2 <<'END'
Usage: submit.sh [--rounds=R] [SBATCH_OPTION]... SHARDS SCRIPT DIR [NETRIG_OPTION]...
  --rounds=R     share the first R experiments, one array after another (default 1)
  SBATCH_OPTION  goes to every job, and is one word, such as --time=2:00:00
END
  exit 2
}

rounds=1
slurm=(--parsable)
while [[ ${1:-} == -* ]]; do
  case $1 in
    --rounds=*) rounds=${1#*=} ;;
    -h | --help) usage ;;
    *) slurm+=("$1") ;;
  esac
  shift
done
[[ $# -ge 3 && $1 =~ ^[1-9][0-9]*$ && $rounds =~ ^[1-9][0-9]*$ ]] || usage
shards=$1
shift

# A slip should show now, not after a wait in the queue.
"${NETRIG:-netrig}" check -- "$1"

job=$(dirname "$0")/job.sbatch
after=()
for ((round = 1; round <= rounds; round++)); do
  id=$(sbatch "${slurm[@]}" ${after[@]+"${after[@]}"} --array="1-$shards" --output=netrig-%A_%a.log "$job" "$@")
  # However the shards end: what one leaves undone, the gathering job computes.
  after=(--dependency="afterany:${id%%;*}")
done
id=$(sbatch "${slurm[@]}" "${after[@]}" --output=netrig-%j.out --error=netrig-%j.log --open-mode=truncate "$job" "$@")
echo "${id%%;*}"
