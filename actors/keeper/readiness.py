"""What can be told of a server from its address, without asking its model anything."""

import socket
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import SplitResult, urlsplit

_TIMEOUT_S = 3.0


def port_of(base_url: str) -> int:
    url = urlsplit(base_url)
    return url.port or (443 if url.scheme == "https" else 80)


def is_taken(base_url: str) -> bool:
    try:
        with socket.create_connection((urlsplit(base_url).hostname, port_of(base_url)), _TIMEOUT_S):
            return True
    except OSError:
        return False


def is_ready(base_url: str) -> bool:
    """/health comes first, since a server may list a model that it is still loading. A 401 is an answer too."""
    url = urlsplit(base_url)
    try:
        health = _status(url, "/health")
        return health < 300 or (health < 500 and _status(url, f"{url.path}/models") < 500)
    except (OSError, HTTPException):
        return False


def _status(url: SplitResult, path: str) -> int:
    kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
    with closing(kind(url.netloc, timeout=_TIMEOUT_S)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status
