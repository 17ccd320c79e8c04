#!/usr/bin/env bash
# Runs a command with a Slurm cluster of one node on loopback, whose files are in FOLDER, and then stops the cluster.
# Usage: slurm_cluster.sh FOLDER PORT OTHER_PORT COMMAND...   The status is 77 if no such cluster can be had here.
set -euo pipefail
PATH=$PATH:/usr/sbin
type slurmctld slurmd sbatch >/dev/null || { echo "Slurm is not installed"; exit 77; }

# The daemons trust every caller, and can be bound only to the host name's address. So that must be loopback.
if [[ $(getent ahostsv4 "$(hostname)") != 127.* ]]; then
  apart=(unshare --map-root-user --uts)
  if [ "$(hostname)" = localhost ] || ! "${apart[@]}" hostname localhost; then
    echo "the host name is not loopback's, and cannot be changed for this test"
    exit 77
  fi
  # shellcheck disable=SC2016
  exec "${apart[@]}" bash -c 'hostname localhost && exec "$@"' - "$0" "$@"
fi

folder=$1
address=$(getent ahostsv4 "$(hostname)" | awk 'NR == 1 { print $1 }')
mkdir -p "$folder/state" "$folder/spool"
export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)($address)
SlurmctldPort=$2
SlurmdPort=$3
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthType=auth/none
CredType=cred/none
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=node NodeHostname=$(hostname -s) NodeAddr=$address CPUs=2
PartitionName=all Nodes=node Default=YES State=UP
END
# Nothing here uses control groups. Naming a version stops slurmd from looking for them, and for systemd.
echo CgroupPlugin=cgroup/v1 >"$folder/cgroup.conf"
shift 3

daemons=()
trap 'kill "${daemons[@]}"; wait' EXIT
slurmctld -D >"$folder/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D -N node >"$folder/slurmd.log" 2>&1 &
daemons+=($!)
until [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; do
  if [ $SECONDS -gt 60 ]; then
    cat "$folder"/*.log
    exit 1
  fi
  sleep 0.1
done
"$@"
