#!/usr/bin/env bash
# A task for each node, all writing to one shared results folder. Change the nodes here and in the list below, and the
# array's size. Install clsyncbench once, into .venv in a shared folder, and submit from there:
#     job=$(sbatch --parsable nightly.sbatch) && sbatch --dependency="afterany:$job" --wrap '.venv/bin/clsyncbench report'
#SBATCH --job-name=clsyncbench
#SBATCH --array=0-1
#SBATCH --exclude=node-1,node-2
#SBATCH --time=8:00:00
set -u

# A history belongs to one piece of hardware, and an array cannot name a node for each task. So each task
# submits the measuring to its node and waits. Keep these small tasks off the measured nodes.
nodes=(node-1 node-2)
# A reference is a driver that never changes, on the same device: as in (--driver system --reference old=/opt/old).
options=(--driver system)

node=${nodes[$SLURM_ARRAY_TASK_ID]}
export CLSYNCBENCH_MACHINE=$node PATH=$PWD/.venv/bin:$PATH

# No `set -e`: check must run however the measuring ended. --exclusive gives all cores, and --mem=0 all memory.
# For a GPU, add --gres=gpu:1.
sbatch --wait --exclusive --mem=0 --nodelist="$node" --time=20 --wrap "clsyncbench run ${options[*]@Q}"
clsyncbench check --max-age 12h --junit "check-$node.xml"
