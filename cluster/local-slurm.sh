#!/usr/bin/env bash
# Usage: local-slurm.sh [COMMAND [ARGUMENT]...]
#
# Starts a single-node Slurm on loopback, runs the command (by default a shell) with `sbatch` and `squeue` pointing at
# it, and stops it again. It needs Debian's slurm-wlm and munge, and reads and changes none of their settings.
set -euo pipefail
PATH=$PATH:/usr/sbin

# Slurm listens on the address that the machine's name has.
node=$(hostname -s)
address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }')
if [[ $address != 127.* ]]; then
  echo "The name $(hostname) stands for $address, so Slurm would listen beyond loopback." >&2
  exit 1
fi

state=$(mktemp -d)
# munged insists that all may reach its socket.
chmod 711 "$state"
daemons=()
stop() {
  local status=$?
  if ((status != 0)); then tail -n 5 "$state"/*.log >&2; fi
  timeout 5 scancel --me 2>/dev/null || true
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$state"
}

export SLURM_CONF=$state/slurm.conf
port=${SLURM_PORT:-16817}
cat >"$SLURM_CONF" <<END
ClusterName=local
SlurmctldHost=$node($address)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=$address CPUs=$(nproc)
PartitionName=local Nodes=ALL Default=YES
END
trap stop EXIT

# Waits up to half a minute for a command to succeed.
await() {
  for _ in {1..150}; do
    if "$@"; then return; fi
    sleep 0.2
  done
  echo "Slurm did not start." >&2
  exit 1
}
is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }

mungekey --create --keyfile="$state/munge.key"
munged --foreground --key-file="$state/munge.key" --socket="$state/munge.socket" --pid-file="$state/munged.pid" \
  --seed-file="$state/munged.seed" 2>"$state/munged.log" &
daemons+=($!)
await test -S "$state/munge.socket"
slurmctld -D 2>"$state/slurmctld.log" &
daemons+=($!)
slurmd -D -N "$node" 2>"$state/slurmd.log" &
daemons+=($!)
await is_idle

"${@:-$SHELL}"
