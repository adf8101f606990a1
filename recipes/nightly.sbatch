#!/usr/bin/env bash
# A task for each node, all writing to one shared results folder. Submit from that folder's parent:
#     job=$(sbatch --parsable nightly.sbatch) && sbatch --dependency="afterany:$job" --wrap 'clsyncbench report'
#SBATCH --job-name=clsyncbench
#SBATCH --array=0-1
#SBATCH --exclude=node-1,node-2
#SBATCH --time=8:00:00
set -u

# A history belongs to one piece of hardware, and an array cannot name a node for each task. So each task
# submits the measuring to its node and waits. Keep these small tasks off the measured nodes.
nodes=(node-1 node-2)
node=${nodes[$SLURM_ARRAY_TASK_ID]}
export CLSYNCBENCH_MACHINE=$node

# No `set -e`: check must run however the measuring ended.
sbatch --wait --exclusive --nodelist="$node" --time=20 --wrap 'clsyncbench run'
clsyncbench check --max-age 12h --junit "check-$node.xml"
