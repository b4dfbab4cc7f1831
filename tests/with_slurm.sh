#!/usr/bin/env bash
# Run a command beside a real one-node SLURM. It has its own network, mounts and processes, so it
# cannot meet another SLURM, and it ends with the command.
set -euo pipefail
if [ -z "${PRIVATE_SLURM:-}" ]; then
    folder=$(mktemp -d)
    trap 'rm -rf "$folder"' EXIT
    PRIVATE_SLURM=$folder unshare --net --mount --uts --pid --fork --kill-child --mount-proc "$0" "$@"
    exit
fi

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo
mkdir -p "$PRIVATE_SLURM"/{etc,state,spool} /run/munge
cat > "$PRIVATE_SLURM/etc/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=$PRIVATE_SLURM/state
SlurmdSpoolDir=$PRIVATE_SLURM/spool
SlurmctldPidFile=$PRIVATE_SLURM/slurmctld.pid
SlurmdPidFile=$PRIVATE_SLURM/slurmd.pid
SlurmctldLogFile=$PRIVATE_SLURM/slurmctld.log
SlurmdLogFile=$PRIVATE_SLURM/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SchedulerParameters=batch_sched_delay=0
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF
echo CgroupPlugin=cgroup/v1 > "$PRIVATE_SLURM/etc/cgroup.conf"
mount --bind "$PRIVATE_SLURM/etc" /etc/slurm
mount -t tmpfs -o mode=755 none /run/munge

mungekey --create --keyfile "$PRIVATE_SLURM/munge.key"
munged --force --key-file "$PRIVATE_SLURM/munge.key" --log-file "$PRIVATE_SLURM/munged.log" \
    --seed-file "$PRIVATE_SLURM/munged.seed"
slurmctld
slurmd
for _ in $(seq 30); do
    if [ "$(sinfo --noheader --format %t)" = idle ]; then
        "$@"
        exit
    fi
    sleep 1
done
tail "$PRIVATE_SLURM"/*.log
exit 1
