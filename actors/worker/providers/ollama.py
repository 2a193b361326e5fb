import re

from actors.worker.providers.base import Api, Provider, with_version

_PORT = 11434


def _complete(address: str) -> str:
    """As Ollama reads OLLAMA_HOST: its own port is implied only where the scheme is left out too."""
    if "://" not in address:
        host, slash, path = address.partition("/")
        if host.count(":") > 1 and "[" not in host and "@" not in host:
            host = f"[{host}]"
        port = "" if re.search(r":\d+$", host) else f":{_PORT}"
        address = f"http://{'127.0.0.1' if host.startswith(':') else ''}{host}{port}{slash}{path}"
    # The same variable tells the server to listen everywhere.
    return with_version(re.sub(r"(?<=://)(0\.0\.0\.0|\[::\])(?=[:/]|$)", "localhost", address))


PROVIDER = Provider(
    "ollama", Api, f"http://localhost:{_PORT}/v1", "OLLAMA_HOST", "OLLAMA_API_KEY", hosted=False, complete=_complete
)
