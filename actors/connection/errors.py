"""What a request or the reading of its body raises when the network or the server fails."""


class NetworkError(Exception):
    pass


class UnreachableError(NetworkError):
    """Nothing of the request was sent."""

    def __init__(self, cause: str, cure: str, detail: object = "") -> None:
        super().__init__(str(detail) or cause)
        self.cause, self.cure = cause, cure


class NotHttpError(NetworkError):
    pass


class ConnectionLostError(NetworkError):
    pass


class BrokenBodyError(NetworkError):
    pass
