# Fails a build, with exit code 3, when a model scores too little. Unresolved questions count as wrong.
#   freshbench run --config bench-configs/ci-gate.yaml
# It names no target: set FRESHBENCH_BASE_URL, FRESHBENCH_MODEL and FRESHBENCH_API_KEY in the job.

suites: [benchmarks/private]
min_accuracy: 80%
output: reports/   # a folder for the job to keep

max_tokens: 1024
max_total_tokens: 2_000_000
concurrency: auto
timeout: 120       # seconds for one request
patience: 120      # give up on a dead endpoint before the job times out
