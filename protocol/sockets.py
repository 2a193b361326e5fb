"""The star of sockets: the scheduler's hub, each child's spoke, and the ticks that anyone may follow.

Every frame is a batch of messages. No socket drops or blocks, because the scheduler's slots bound every queue;
ticks alone are lossy.
"""

from collections import defaultdict
from collections.abc import Sequence

import zmq
from msgspec import msgpack

from protocol.messages import Hello, Order, Report, Tick
from protocol.sent_turns import SentTurns

_encode = msgpack.Encoder().encode
_decode_orders = msgpack.Decoder(list[Order]).decode
_decode_reports = msgpack.Decoder(list[Report]).decode
_decode_tick = msgpack.Decoder(Tick).decode

# One drain takes no more frames than this, so that a busy peer cannot starve the rest of a loop.
_DRAIN = 256


def _socket(kind: int, high_water_mark: int = 0) -> zmq.Socket[bytes]:
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.setsockopt(zmq.SNDHWM, high_water_mark)
    socket.setsockopt(zmq.RCVHWM, high_water_mark)
    socket.setsockopt(zmq.LINGER, 0)
    # Children connect before the scheduler binds; the default would add 100 ms to every start.
    socket.setsockopt(zmq.RECONNECT_IVL, 10)
    return socket


def _frames(socket: zmq.Socket[bytes], timeout_s: float) -> list[bytes]:
    """The frames of the messages that are waiting, or that come within the timeout."""
    frames: list[bytes] = []
    if timeout_s > 0 and not socket.poll(int(timeout_s * 1000) + 1):
        return frames
    try:
        while len(frames) < _DRAIN:
            frames.append(socket.recv(zmq.NOBLOCK))
    except zmq.Again:
        pass
    return frames


class Hub:
    """The scheduler's end. It knows each child by name, and hears only the newest holder of a name."""

    def __init__(self, folder: str) -> None:
        self._router = _socket(zmq.ROUTER)
        self._router.bind(f"ipc://{folder}/hub")
        self._publisher = _socket(zmq.PUB, high_water_mark=4)
        self._publisher.bind(f"ipc://{folder}/ticks")
        self._names: dict[bytes, str] = {}
        self._holders: dict[str, tuple[int, bytes]] = {}
        self._sent: dict[str, SentTurns] = {}

    def receive(self, timeout_s: float) -> list[tuple[str, Report]]:
        frames = _frames(self._router, timeout_s)
        reports: list[tuple[str, Report]] = []
        for identity, frame in zip(frames[::2], frames[1::2], strict=True):
            for report in _decode_reports(frame):
                if isinstance(report, Hello):
                    self._admit(identity, report)
                if name := self._names.get(identity):
                    reports.append((name, report))
        return reports

    def _admit(self, identity: bytes, hello: Hello) -> None:
        generation, previous = self._holders.get(hello.name, (-1, b""))
        if hello.generation > generation:
            self._names.pop(previous, None)
            self._names[identity] = hello.name
            self._holders[hello.name] = (hello.generation, identity)
            self._sent[hello.name] = SentTurns()

    def send(self, orders: Sequence[tuple[str, Order]]) -> None:
        batches: defaultdict[str, list[Order]] = defaultdict(list)
        for name, order in orders:
            batches[name].append(self._sent[name].shortened(order))
        for name, batch in batches.items():
            self._router.send(self._holders[name][1], zmq.SNDMORE)
            self._router.send(_encode(batch))

    def publish(self, tick: Tick) -> None:
        self._publisher.send(_encode(tick))


class Spoke:
    """A child's end."""

    def __init__(self, folder: str, hello: Hello) -> None:
        self._dealer = _socket(zmq.DEALER)
        self._dealer.connect(f"ipc://{folder}/hub")
        self._sent = SentTurns()
        self.send([hello])

    def fileno(self) -> int:
        """For event loops. It signals edges only, and sending can swallow one: receive until empty after each."""
        return self._dealer.fileno()

    def receive(self, timeout_s: float) -> list[Order]:
        frames = _frames(self._dealer, timeout_s)
        return [self._sent.whole(order) for frame in frames for order in _decode_orders(frame)]

    def send(self, reports: Sequence[Report]) -> None:
        self._dealer.send(_encode(reports))


class Ticks:
    """A subscriber's end. It can send nothing."""

    def __init__(self, folder: str) -> None:
        self._subscriber = _socket(zmq.SUB, high_water_mark=4)
        self._subscriber.setsockopt(zmq.SUBSCRIBE, b"")
        self._subscriber.connect(f"ipc://{folder}/ticks")

    def latest(self, timeout_s: float) -> Tick | None:
        frames = _frames(self._subscriber, timeout_s)
        return _decode_tick(frames[-1]) if frames else None

    def close(self) -> None:
        self._subscriber.close()
