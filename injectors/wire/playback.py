"""A response as bytes with actions between them, and the order in which they happen.

Nothing here does I/O. A transport iterates over `Wire.play`, and lends it a `Client` to wait on.
"""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from itertools import accumulate
from typing import Literal, Protocol, get_args

from msgspec import Struct

from redproof.injectors.wire.draft import Draft, Event, Part

Place = Literal["start", "middle", "arguments", "finish", "end"]
BEFORE_HEAD = -1


class NotApplicableError(Exception):
    """This fault has nothing to act on in this response, so it does not count as fired."""


class ClientGoneError(Exception):
    """The client hung up, or the provider is closing."""


class Ending(Enum):
    CLEAN = auto()
    CLOSE = auto()
    RESET = auto()


class CutError(Exception):
    """The response ends here."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class Client(Protocol):
    def wait(self, seconds: float | None, until: threading.Event | None = None) -> None:
        """Deliver what was played so far, then pause. Raises ClientGoneError."""


class Head(Struct):
    status: int
    headers: dict[str, str]
    length: int | None
    error_code: str | None = None


Action = Callable[["Wire", Client], Iterable[Head | bytes] | None]


def check_position(at: Place | int | None, byte: int | None) -> None:
    if at is not None and byte is not None:
        raise ValueError("give `at` or `byte`, not both")
    if not (at is None or type(at) is int or at in get_args(Place)):
        raise ValueError(f"`at` is an event's number or one of {get_args(Place)}, not {at!r}")
    if not (byte is None or type(byte) is int):
        raise ValueError(f"`byte` is a whole number, not {byte!r}")


class Wire:
    def __init__(self, draft: Draft) -> None:
        frames = [draft.frame(event) for event in draft.events]
        self.draft = draft
        self.body = b"".join(frames)
        self.starts = [0, *accumulate(map(len, frames))]
        self.boundaries = set(self.starts)
        self.chunked = draft.streamed or len(frames) > 1
        self.pause: float | None = None
        self.offset = BEFORE_HEAD
        self._actions: dict[int, list[Action]] = {}
        self._watches: list[tuple[int, Callable[[], None]]] = []

    @property
    def sent(self) -> list[Event]:
        """The events that have gone out whole."""
        return self.draft.events[: bisect_right(self.starts, max(self.offset, 0)) - 1]

    def locate(self, at: Place | int) -> int:
        """The offset in the body at which `at` lies."""
        events = self.draft.events
        if isinstance(at, int):
            if not -len(events) <= at <= len(events):
                raise NotApplicableError(f"the answer has only {len(events)} events")
            return self.starts[at + len(events) if at < 0 else at]
        if at in ("start", "end"):
            return BEFORE_HEAD if at == "start" else len(self.body)
        if all(event.part is Part.FRAME for event in events):
            return max(len(self.body) - 1, 0) if at == "finish" else len(self.body) // 2
        wanted = {
            "middle": (Part.TEXT, Part.ARGUMENTS),
            "arguments": (Part.ARGUMENTS,),
            "finish": (Part.FINISH,),
        }[at]
        found = [self.starts[n] for n, event in enumerate(events) if event.part in wanted]
        if not found:
            raise NotApplicableError(f"the answer has no {at}")
        return found[{"middle": len(found) // 2, "arguments": -1, "finish": 0}[at]]

    def locate_byte(self, byte: int) -> int:
        if abs(byte) > len(self.body):
            raise NotApplicableError(f"the answer has only {len(self.body)} bytes")
        return byte + len(self.body) if byte < 0 else byte

    def event_at(self, offset: int) -> Event:
        """The event that holds the byte at `offset`."""
        if offset >= len(self.body):
            raise NotApplicableError("no event is left there")
        return self.draft.events[bisect_left(self.starts, max(offset, 0) + 1) - 1]

    def schedule(self, offset: int, action: Action) -> None:
        self._actions.setdefault(offset, []).append(action)

    def watch(self, offset: int, notice: Callable[[], None]) -> None:
        """Call `notice` as the byte at `offset` goes out, or the head. It splits no chunk."""
        self._watches.append((offset, notice))

    def open(self, length: int | None = None) -> Iterator[Head]:
        """Yield the head, unless it has gone out already."""
        if self.offset == BEFORE_HEAD:
            self._advance(0)
            yield Head(self.draft.status, self.draft.headers, length, self.draft.error_code)

    def play(self, client: Client) -> Iterator[Head | bytes]:
        """Yield the head and each chunk. Raises CutError where a fault ends the response."""
        for stop in sorted({BEFORE_HEAD, *self.boundaries, *self._actions}):
            if stop == 0:
                yield from self.open(None if self.chunked else len(self.body))
            elif stop > 0:
                if self.pause is not None:
                    client.wait(self.pause)
                chunk = self.body[self.offset : stop]
                self._advance(stop)
                yield chunk
            for action in self._actions.get(stop, ()):
                yield from action(self, client) or ()

    def _advance(self, stop: int) -> None:
        for offset, notice in self._watches:
            if self.offset <= offset < stop:
                notice()
        self.offset = stop
