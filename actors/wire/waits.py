"""How long a server asks us to wait, in any of the forms in use. `now` is in Unix seconds."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from actors.wire.values import field, items

SECONDS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0}
_NUMBER = r"\d{1,30}(?:\.\d{1,30})?"
_SPAN = re.compile(rf"({_NUMBER})(ms|s|m|h|d)")
# A reset this large is a moment rather than a duration: Unix seconds, or Unix milliseconds.
_EPOCH_SECONDS = 1e9
_EPOCH_MILLISECONDS = 1e12


def requested_wait(headers: Mapping[str, str], error: Any, now: float) -> float | None:
    """The wait that the server named outright. Header names are in lower case."""
    if (milliseconds := _number(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    hints = [headers.get("retry-after"), *(field(detail, "retryDelay") for detail in items(field(error, "details")))]
    waits = (_wait(hint, _server_time(headers, now)) for hint in hints if isinstance(hint, str))
    return max((wait for wait in waits if wait is not None), default=None)


def wait_for_reset(headers: Mapping[str, str], error: Any, now: float) -> float | None:
    """The wait until the spent allowance is refilled. Such headers come with every reply, so ask only after a 429."""
    if isinstance(embedded := field(error, "metadata", "headers"), dict):
        headers = {**{name.lower(): str(value) for name, value in embedded.items()}, **headers}
    now = _server_time(headers, now)
    spent, unknown, unspent = [], [], []
    for name, value in headers.items():
        if "ratelimit" in name and "reset" in name and (wait := _wait(value, now, may_be_epoch=True)) is not None:
            remaining = _number(headers.get(name.replace("reset", "remaining"), ""))
            if remaining is None:
                unknown.append(wait)
            elif remaining:
                unspent.append(wait)
            else:
                spent.append(wait)
    return max(spent or unknown, default=min(unspent, default=None))


def _server_time(headers: Mapping[str, str], now: float) -> float:
    """Moments are by the server's clock, which ours may be far from."""
    return _moment(headers.get("date", "")) or now


def _wait(text: str, now: float, *, may_be_epoch: bool = False) -> float | None:
    text = text.strip()
    if (number := _number(text)) is not None:
        if may_be_epoch and number >= _EPOCH_SECONDS:
            return max(0.0, (number / 1000 if number >= _EPOCH_MILLISECONDS else number) - now)
        return number
    if text and not _SPAN.sub("", text):
        return sum(float(amount) * SECONDS[unit] for amount, unit in _SPAN.findall(text))
    moment = _moment(text)
    return None if moment is None else max(0.0, moment - now)


def _number(text: str) -> float | None:
    return float(text) if re.fullmatch(_NUMBER, text.strip()) else None


def _moment(text: str) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        moment = datetime.fromisoformat(text) if text[:4].isdigit() else parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
