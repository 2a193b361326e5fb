# Which quantisation should I use? Each server is started, held to the first one's text, and stopped in turn.
#   freshbench fidelity --config bench-configs/quantisation-sweep.yaml
#   freshbench report
# Needs llama-server on PATH. Model files are found from the current folder.

fidelity: true
# suites: [benchmarks/private]   # your own work, in place of the built-in prompts
# max_kl: 0.05                   # exit 3 unless every target is shown to be this close
concurrency: 4

targets:
  # The reference comes first.
  f16: gguf/models/model-F16.gguf
  q8: gguf/models/model-Q8_0.gguf
  q4: gguf/models/model-Q4_K_M.gguf

  # To choose the server's flags, give the whole command. {port} becomes a free port.
  q4-small-cache:
    serve: >
      llama-server --model models/model-Q4_K_M.gguf --jinja
      --cache-type-k q4_0 --host 127.0.0.1 --port {port}
    ready_timeout: 300
