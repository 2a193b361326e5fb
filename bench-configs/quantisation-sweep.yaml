# What does each quantisation cost in accuracy? Each server is started, benchmarked and stopped in turn.
#   freshbench run --config bench-configs/quantisation-sweep.yaml
# Needs llama-server on PATH. Model files are found from the current folder.

# suites: [benchmarks/private]
max_tokens: 2048
concurrency: 4

targets:
  q8: gguf/models/model-Q8_0.gguf
  q4: gguf/models/model-Q4_K_M.gguf
  q2: gguf/models/model-Q2_K.gguf

  # To choose the server's flags, give the whole command. {port} becomes a free port.
  q4-small-cache:
    serve: >
      llama-server --model models/model-Q4_K_M.gguf --jinja
      --cache-type-k q4_0 --host 127.0.0.1 --port {port}
    ready_timeout: 300
