"""Messages between a worker and its pytest processes."""

import marshal
from os import read, write
from types import CodeType
from typing import Any, NamedTuple

TestKey = tuple[str, int]
"""A node id, and its place among its function's parameter sets, for ids that differ by run."""

Part = tuple[int, int]
"""Of the suite: its number from 0, and how many parts there are."""
WHOLE = 0, 1

_ROOM = 8000  # half of the smallest pipe

# Where a process stops to serve forks, in the order in which it gets there.
START, CONFTESTS, COLLECTION, TESTS, NOWHERE = range(5)


class Launch(NamedTuple):
    args: list[str]
    root: str
    temp: str
    targets: list[str]
    fork_at: int
    marks: str = ""
    """The probes' map, if the files on disk are probed."""
    preload: tuple[str, ...] = ()
    patterns: tuple[tuple[str | bytes, int], ...] = ()
    random_state: int = 0
    """A hash of the state of `random` after collection, in another process."""
    watch: int = -1
    """A descriptor that is readable once a file has changed."""
    defaults: tuple[tuple[str, str, int], ...] = ()
    """A file, a function in it, and the probe to set if its defaults are read or changed."""


class Swap(NamedTuple):
    """New code for a top-level function and those inside it, each named by its path of indexes."""

    file: str
    function: str
    lines: tuple[int, int]
    codes: list[tuple[tuple[int, ...], CodeType]]
    default: tuple[int | str, object] | None = None
    """In place of new code: a default argument's place or name, and its new value."""


class Request(NamedTuple):
    tests: list[TestKey] | None = None
    """None is the whole suite."""
    checkpoints: list[bool] | None = None
    """After which tests to take a digest of the state. None is after none, empty after all."""
    swap: tuple[object, ...] | None = None
    survey: bool = False
    """Go on after a failure, and record all that a baseline needs."""
    finish: bool = False
    """End as pytest does, rather than at once."""
    only_last: bool = False
    """The other tests only prepare the ground: their failures do not count."""
    stay: bool = False
    """If the test leaves nothing behind, undo the swap and wait for another request."""
    part: Part = WHOLE


class Advance(NamedTuple):
    """Collect as far as the last of these steps, and serve forks from there."""

    steps: list[str]
    file: str
    """The one that is mutated."""
    loaded: bool
    """Whether it should have been imported by then."""


class Retreat(NamedTuple):
    """End the process that an Advance made."""


class Ready(NamedTuple):
    hazard: str
    """Why forks of this process would not behave like it, if they would not."""


class Began(NamedTuple):
    pid: int


class Refused(NamedTuple):
    """The request cannot be served exactly."""

    why: str


class Collected(NamedTuple):
    deselected: int
    skipped: list[str]
    first_loaded: int
    """The last point at which no probed file had been loaded."""
    modules: list[str]
    patterns: list[tuple[str | bytes, int]]
    """The regular expressions that were compiled so far."""
    random_state: int
    exclusive: bool
    end_matters: bool
    """The run can still fail after its last test."""


class Started(NamedTuple):
    test: TestKey


class Failed(NamedTuple):
    node: str
    message: str
    collecting: bool = False


class Endless(NamedTuple):
    """The running test is in a loop that can never end."""

    proved: bool = True


class Ended(NamedTuple):
    digest: str = ""
    seconds: float = 0.0
    skipped: bool = False
    hits: bytes = b""
    fixtures: tuple[int, ...] = ()
    reads: tuple[str, ...] = ()
    exclusive: bool = False
    modules: tuple[str, ...] = ()
    by_chance: bool = False


class Shared(NamedTuple):
    """What a fixture that outlives a test did when it was set up or torn down."""

    fixture: int
    hits: bytes
    seconds: float
    holds_state: bool
    exclusive: bool


class Outside(NamedTuple):
    hits: bytes
    reads: tuple[str, ...]
    file: str
    """The test file that was being collected, if any."""


class Step(NamedTuple):
    name: str


class Opened(NamedTuple):
    """A file outside the project that the suite has read."""

    path: str


class Exited(NamedTuple):
    code: int
    stayed: bool = False
    pid: int = 0


Event = (
    Ready
    | Began
    | Refused
    | Collected
    | Started
    | Failed
    | Endless
    | Ended
    | Shared
    | Outside
    | Step
    | Opened
    | Exited
)
Order = Launch | Request | Advance | Retreat
Message = Order | Event
_KINDS = {kind.__name__: kind for kind in Message.__args__}


def function_of(node: str) -> str:
    path, _, name = node.partition("::")
    return f"{path}::{name.partition('[')[0]}"


def send(descriptor: int, *messages: Message) -> None:
    _write_all(descriptor, _encode(messages))


def _encode(messages: tuple[Message, ...]) -> bytes:
    bodies = (marshal.dumps((type(it).__name__, tuple[Any, ...](it))) for it in messages)
    return b"".join([len(body).to_bytes(4) + body for body in bodies])


def _write_all(descriptor: int, whole: bytes) -> None:
    data = memoryview(whole)
    while data:
        data = data[write(descriptor, data) :]


class Outlet:
    """Waking the worker costs as much as a quick test, so it reads events in its own time.

    The bell calls it when it has to act, or to make room in the pipe.
    """

    def __init__(self, events: int, bell: int) -> None:
        self._events, self._bell = events, bell
        self._unread = 0

    def send(self, *events: Event) -> None:
        data = _encode(events)
        for start in range(0, len(data), _ROOM):
            self._unread += len(piece := data[start : start + _ROOM])
            _write_all(self._events, piece)
            if self._unread >= _ROOM or isinstance(events[-1], Ready | Exited):
                self._unread = 0
                write(self._bell, b".")


def decode(buffer: bytearray) -> Message | None:
    """Take the first message out of `buffer`, if it is whole."""
    end = 4 + int.from_bytes(buffer[:4])
    if len(buffer) < end:
        return None
    kind, fields = marshal.loads(buffer[4:end])
    del buffer[:end]
    message: Message = _KINDS[kind]._make(fields)
    return message


def receive(descriptor: int) -> Message | None:
    """Wait for a message, and read nothing beyond it. None if the other end has closed."""
    buffer = bytearray()
    while (message := decode(buffer)) is None:
        wanted = 4 + (int.from_bytes(buffer[:4]) if len(buffer) >= 4 else 0)
        if not (data := read(descriptor, wanted - len(buffer))):
            return None
        buffer += data
    return message
