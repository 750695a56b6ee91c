"""What a worker and its pytest processes say to each other.

The two sides may be different Pythons, so a message is a flat tuple of built-in values.
"""

import io
import marshal
import mmap
import struct
from collections.abc import Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

# The stops on pytest's way, at any of which a process can wait and be forked.
NEW_PROCESS, START, CONFTESTS, COLLECTION, TESTS = range(5)
# How a test or a collector went wrong.
FAILED, SKIPPED, STALLED = "failed", "skipped", "stalled"
NO_TEST, UNKNOWN_TEST = -1, -2
# Who set a probe's mark.
BY_PYTEST, BY_CHILD = 1, 2
UNPROBED = -1

Key = tuple[str, int]
"""A test's node id, and its place among its function's parameter sets, since ids can vary."""
Place = tuple[str, int]
"""A file, and a line in it."""


class Launch(NamedTuple):
    args: list[str]
    root: str
    temp: str
    targets: list[str]
    position: str
    """The path of the file behind a Position."""
    worker: str
    """Its name as xdist's worker, or "" to be plain pytest."""


class Know(NamedTuple):
    """The tests. From now on each is named by its index here."""

    keys: list[Key]
    skipped: set[int]
    random_states: list[bytes]
    """Of the `random` module as each test began, or b"" if as the one before."""


class Probe(NamedTuple):
    """Compile the targets with probes, but for the statements with these numbers."""

    marks: str
    without: dict[str, list[int]]


class Advance(NamedTuple):
    """Go on to a stop in a fork, and wait there."""

    stop: int
    preload: Sequence[str] = ()


class Run(NamedTuple):
    tests: Sequence[int] | None = None
    """None for the whole suite."""
    fork: bool = True
    plain: bool = False
    """pytest's own loop runs the tests, and the process ends as it would."""
    stay: bool = False
    """The process waits for another Run, with its shared fixtures set up."""
    swap: tuple[Any, ...] | None = None
    renew: bool = False
    """Fixtures that are shared, but not by the whole session, are made anew."""
    repeat: bool = False
    """A test that fails is run once more."""
    excused: frozenset[int] = frozenset()
    """Tests whose failure stops nothing."""
    patience: int = 1
    """So many failures end the run. 0 for no end."""
    marks: str = ""
    """Record reach, from the probes' marks in this file."""
    part: tuple[int, int] = (0, 1)
    audit: bool = False
    """Run each test twice and trace it, until one fails."""
    log: str = ""


class Swap(NamedTuple):
    """New code for the function that stands on `lines`, or a new default for it."""

    file: str
    name: str
    lines: tuple[int, int]
    text: str
    flags: int
    default: tuple[int | str, str] | None = None


class Quit(NamedTuple):
    pass


class Began(NamedTuple):
    pid: int


class Ready(NamedTuple):
    loaded: list[str]
    """The targets that have been imported."""


class Exited(NamedTuple):
    pid: int
    code: int


class Probed(NamedTuple):
    files: dict[str, tuple[int, bytes]]
    """For each target, the mark of its node 0, and the mark that stands for each node."""
    lines: dict[str, dict[int, list[int]]]
    """For each target, the marks of the statements that start on each line."""


class Collected(NamedTuple):
    keys: list[Key]
    deselected: int
    skipped_files: list[str]
    rootdir: str = "."
    """Where node ids start, from the project's top."""


class Trouble(NamedTuple):
    kind: str
    test: int
    node: str
    message: str
    passed_again: bool = False
    calls: Sequence[Place] = ()
    """The functions of the targets that it called when it was run again."""
    has_all_calls: bool = False


class Refused(NamedTuple):
    why: str


class Done(NamedTuple):
    skipped: Sequence[int] = ()
    stayed: bool = False


class Traced(NamedTuple):
    """From the audit of a test."""

    test: int
    uneven: list[Place]
    """The functions that its second run called more or less often than its first."""
    lines: list[Place]
    passed: bool
    """Both times."""
    once: Sequence[Place] = ()
    """The lines that only its first run executed."""


class Hits(NamedTuple):
    """Marks that were set outside any test, before this stop or while this file was collected."""

    stop: int
    marks: bytes
    file: str
    loaded: list[str]
    libraries: list[str]
    exclusive: bool


class Shared(NamedTuple):
    """The set-up or the teardown of a fixture that several tests may use."""

    number: int
    marks: bytes
    seconds: float
    session: bool
    own: bool
    """The project defines it."""
    exclusive: bool


class Ended(NamedTuple):
    test: int
    seconds: float
    marks: bytes
    skipped: bool
    fixtures: list[int]
    exclusive: bool
    random_state: bytes
    libraries: list[str]


class Opened(NamedTuple):
    """A file that was read or a folder that was listed. In the project, its path is relative."""

    path: str
    in_copy: bool = True


class Unwatched(NamedTuple):
    """A child process or a service was used, and what those read is not seen."""

    test: int
    """NO_TEST if any test may depend on it."""


NOT_LOADED = "its module is not loaded"
_KINDS = MappingProxyType(
    {name: it for name, it in globals().items() if isinstance(it, type) and hasattr(it, "_fields")}
)
_SIZE, _POSITION = struct.Struct("I"), struct.Struct("ii")
POSITION_BYTES = _POSITION.size


def encode(message: tuple[Any, ...]) -> bytes:
    data = marshal.dumps((type(message).__name__, tuple(message)), 4)
    return _SIZE.pack(len(data)) + data


def decode(buffer: bytearray) -> Any:
    """Take the first message out of the buffer. None if it is not whole yet."""
    if len(buffer) < _SIZE.size or len(buffer) < (end := _SIZE.size + _SIZE.unpack_from(buffer)[0]):
        return None
    name, values = marshal.loads(buffer[_SIZE.size : end])
    del buffer[:end]
    return _KINDS[name](*values)


class Line:
    """The guest's ends of the pipes. Only the newest fork reads, and never past one message."""

    def __init__(self, orders: int, events: int) -> None:
        self._orders, self._events = io.FileIO(orders), io.FileIO(events, "w")

    def send(self, message: tuple[Any, ...]) -> None:
        data = memoryview(encode(message))
        while data:
            data = data[self._events.write(data) :]

    def receive(self) -> Any:
        """None once the worker has gone."""
        buffer = bytearray()
        while (message := decode(buffer)) is None:
            size = _SIZE.size + (_SIZE.unpack_from(buffer)[0] if len(buffer) >= _SIZE.size else 0)
            if not (data := self._orders.read(size - len(buffer))):
                return None
            buffer += data
        return message


class Position:
    """Which test is running. It is shared memory, so that it wakes nobody and outlasts a crash."""

    def __init__(self, path: str) -> None:
        with open(path, "r+b") as file:
            self._cell = mmap.mmap(file.fileno(), 0)

    def set(self, begun: int, test: int) -> None:
        self._cell[:] = _POSITION.pack(begun, test)

    def get(self) -> tuple[int, int]:
        """How many tests have begun, and the one that is running."""
        return _POSITION.unpack(self._cell[:])


def function_of(node: str) -> str:
    """A node id without its parameters."""
    path, colons, name = node.partition("::")
    return path + colons + name.partition("[")[0]
