# shellcheck shell=bash disable=SC2034
# Slurm with two nodes. As on most clusters, they share the home directory with the machine that submits.

CLIENT=srun
S=/run/slurm

both_nodes_idle() { [ "$(sinfo -h -t idle -o %D)" = 2 ]; }

start_engine() {
  mkdir -p $S/{state,n1,n2} /run/munge
  head -c 128 /dev/urandom >$S/munge.key
  chmod 600 $S/munge.key
  munged --force --key-file $S/munge.key --log-file /var/log/munge --seed-file $S/seed --pid-file $S/munge.pid 2>/dev/null
  export SLURM_CONF=$S/slurm.conf
  cat >$SLURM_CONF <<END
ClusterName=lab
SlurmctldHost=lab(127.0.0.1)
SlurmUser=root
StateSaveLocation=$S/state
SlurmdSpoolDir=$S/%n
SlurmdPidFile=$S/%n.pid
SlurmctldLogFile=/var/log/slurmctld
SlurmdLogFile=/var/log/slurmd-%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
InactiveLimit=30
SlurmdParameters=config_overrides
NodeName=n1 NodeHostname=lab NodeAddr=127.0.0.1 Port=17001 CPUs=8
NodeName=n2 NodeHostname=lab NodeAddr=127.0.0.1 Port=17002 CPUs=8
PartitionName=all Nodes=ALL Default=YES State=UP
END
  slurmctld
  slurmd -N n1
  slurmd -N n2
  wait_until both_nodes_idle
}

# The manual's command.
runner_command() { echo '["srun", "--unbuffered", "--quiet", "--job-name={id}", "--time=3:00:00", "--export=PATH,HOME", "sh"]'; }

running_jobs() { squeue -h -t running -o %i; }
delete_job() { scancel "$1"; }
kill_job() { scancel --signal KILL --full "$1"; }
