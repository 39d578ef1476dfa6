#!/usr/bin/env bash
# Usage: check.sh, where `sbatch` works; or local-slurm.sh check.sh
#
# Sends a script with two experiments and no seed through submit.sh, and compares the result with a plain run's.
# It works in a new folder inside the current one, which the nodes must share.
set -euo pipefail
cluster=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d "$PWD/netrig-check.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

cat >model.net <<'END'
param steps = 10
let walks = replicate 1000 { sum(draw(normal(), steps)) }
let tails = sweep cut in [5, 10], run in 1..50 { mean(abs(walks + draw(normal())) > cut) }
print(to_json([mean(walks), mean(tails.value)]))
END
job=$("$cluster/submit.sh" --rounds=2 3 model.net work --set 'steps=4 * 25')
while [[ -n $(squeue --noheader --jobs="$job") ]]; do sleep 1; done
tail -n +1 netrig-*

grep -q '1000 of 1000 cells are in the checkpoint' "netrig-$job.log"
grep -q '100 of 100 cells are in the checkpoint' "netrig-$job.log"
seed=$(sed -n 's/^seed //p' "netrig-$job.log")
"${NETRIG:-netrig}" run model.net --set 'steps=4 * 25' --seed "$seed" | diff - "netrig-$job.out"
echo "The shards computed every cell, and the result is that of one machine."
