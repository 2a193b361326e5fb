from actors.worker.providers.base import Api, Provider, with_version

PROVIDER = Provider(
    "anthropic", Api, "https://api.anthropic.com/v1", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", complete=with_version
)
