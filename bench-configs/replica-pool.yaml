# One model on several servers, with one score. Faster replicas take more of the work, and one that dies loses none.
#   freshbench run --config bench-configs/replica-pool.yaml

# suites: [benchmarks/private]
targets:
  - model: Qwen/Qwen3-8B
    base_url:
      - http://localhost:8001/v1
      - http://localhost:8002/v1
      - http://localhost:8003/v1
    # key_variable: POOL_API_KEY   # the environment variable that holds the servers' key
    concurrency: auto              # or the most requests at once to each replica
    patience: 1800                 # seconds to wait if all are down
