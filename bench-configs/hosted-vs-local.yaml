# Is the local model good enough? All are asked at once, each at its own pace.
#   freshbench run --config bench-configs/hosted-vs-local.yaml --dry-run
# Keys come from OPENAI_API_KEY, ANTHROPIC_API_KEY and OPENROUTER_API_KEY, in the environment or .env.

# suites: [benchmarks/private]
limit: 100        # questions a suite
max_tokens: 2048
max_cost: 2       # dollars; the run stops there, and can be resumed
# allow_remote: true   # send private questions to the providers without asking

targets:
  - name: local
    model: qwen3-8b
    base_url: http://localhost:8080/v1
    concurrency: 2

  # These two report no cost, so max_cost needs their prices, in dollars a million tokens. Put in today's.
  - model: openai/gpt-4.1-mini
    price: {input: 0.40, output: 1.60, cached_input: 0.10}
  - model: anthropic/claude-haiku-4-5
    price: {input: 1, output: 5}

  - openrouter/qwen/qwen3-8b
