#!/usr/bin/env bash
# One run as a Slurm array, with a server beside each task and a job that merges the shards. Run it from a shared folder:
#
#   SHARDS=8 bash bench-configs/slurm.sbatch gsm8k --model gguf/models/q4.gguf --concurrency 4
#
# The arguments are those of `freshbench run`; a --config whose targets have `serve:` starts any other server.
# To finish some shards later, repeat the command with the array's id, as in JOB=1234 TASKS=2,5 SHARDS=8 bash ...
#
#SBATCH --job-name=freshbench
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --time=04:00:00
##SBATCH --gpus=1
##SBATCH --cpus-per-task=8
set -euo pipefail
export SHARDS=${SHARDS:-4}

if [[ -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
  array=$(sbatch --parsable --array="${TASKS:-1-$SHARDS}" "$0" "$@")
  array=${array%%;*}
  results=results/job-${JOB:-$array}
  # After any ending, so that a shard that failed gives a PARTIAL run that names it.
  merge=$(FRESHBENCH_RESULTS=$results sbatch --parsable --job-name=freshbench-merge --dependency="afterany:$array" \
    --wrap='FRESHBENCH_SCRATCH=${SLURM_TMPDIR:-/tmp} exec freshbench merge "$FRESHBENCH_RESULTS"')
  echo "array $array merge ${merge%%;*} results $results"
  exit
fi

export FRESHBENCH_JOB=${JOB:-$SLURM_ARRAY_JOB_ID}
export FRESHBENCH_RESULTS=results/job-$FRESHBENCH_JOB
# The live run stays on the node's own disk, and snapshots of it go to the results folder.
export FRESHBENCH_SCRATCH=${SLURM_TMPDIR:-/tmp}
shard=auto/$SHARDS
[[ -z ${TASKS:-} ]] || shard=$SLURM_ARRAY_TASK_ID/$SHARDS
freshbench run --shard "$shard" "$@" &
run=$!
# Slurm's proctrack/linuxproc may signal only this shell, so pass it on and wait for the last snapshot.
trap 'kill -TERM "$run"; wait "$run"; exit' TERM
wait "$run"
