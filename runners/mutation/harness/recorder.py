"""Record, test by test, which probes fire and what else a test touches."""

import contextlib
import mmap
import os
import sys
from array import array
from collections.abc import Callable, Generator
from os.path import realpath
from time import CLOCK_MONOTONIC, clock_gettime  # freezegun leaves this clock alone
from typing import Any

import pytest

from . import defaults, internals
from .state import random_state
from .wire import Ended, Event, Launch, Opened, Outside, Shared, Step

_WRITES = os.O_WRONLY | os.O_RDWR
_CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "sqlite3.connect"}
_AUDITED = {"open", "socket.bind", "socket.connect", *_CHANGES}
_EPHEMERAL_PORTS = 32768
# These read source in order to run it or to show it, not to judge it.
_LOADERS = ("_frozen_importlib", "importlib", "runpy")
_SHOWERS = (
    "_pytest._code",
    "_pytest.assertion",
    "_pytest.doctest",
    "hypothesis.internal.const",
    "traceback",
    "warnings",
)


def now() -> float:
    return clock_gettime(CLOCK_MONOTONIC)


class Recorder:
    def __init__(self, launch: Launch, send: Callable[[Event], None]) -> None:
        self._send = send
        with open(launch.marks, "r+b") as file:
            self._marks = mmap.mmap(file.fileno(), 0)
        self._root = launch.root + os.sep
        self._own_places = (
            os.path.dirname(launch.temp) + os.sep,
            "/dev/",
            "/proc/",
            "/sys/",
            "file:",
        )
        self._targets = set(launch.targets)
        self._defaults = defaults.Defaults(launch.defaults, self._marks)
        self._modules, self._module_count = set(sys.modules), 0
        self._hits: set[int] = set()
        self._reads: set[str] = set()
        self._opened: set[str] = set()
        self._asked_for_port = self._has_reported = False
        self.exclusive = False
        self.collecting = ""
        self._fixtures: dict[object, int] = {}
        self._instances = self._random_state = 0
        self._used: set[int] = set()
        self._set_aside: list[set[int]] = []
        self._began = self._fixture_seconds = 0.0
        sys.addaudithook(self._audit)

    def anything_loaded(self) -> bool:
        return (
            self._has_reported or bool(self._hits or self._reads) or self._marks.find(b"\1", 0) >= 0
        )

    def new_libraries(self) -> tuple[str, ...]:
        if len(sys.modules) == self._module_count:
            return ()
        self._module_count = len(sys.modules)
        names = [name for name in list(sys.modules) if name not in self._modules]
        self._modules.update(names)
        specs = ((name, getattr(sys.modules.get(name), "__spec__", None)) for name in names)
        return tuple(
            name
            for name, spec in specs
            if spec and spec.origin and not spec.origin.startswith(self._own_places)
        )

    def start_test(self) -> None:
        self.report_outside()
        self._used, self.exclusive, self._fixture_seconds = set(), False, 0.0
        self._random_state = random_state()
        self._began = now()

    def end_test(self, item: pytest.Item) -> Ended:
        seconds = now() - self._began - self._fixture_seconds
        self._defaults.note_children(in_test=True)
        return Ended(
            seconds=seconds,
            hits=self._take_hits(),
            fixtures=tuple(self._used),
            reads=self._take_reads(),
            exclusive=self.exclusive,
            modules=self.new_libraries(),
            by_chance=random_state() != self._random_state or internals.is_property_test(item),
        )

    def report_outside(self) -> None:
        self._defaults.note_children(in_test=False)
        hits, reads = self._take_hits(), self._take_reads()
        if hits or reads:
            self._has_reported = True
            self._send(Outside(hits, reads, self.collecting))

    def take_step(self, steps: list[str]) -> None:
        self.report_outside()
        self._send(Step(steps[-1]))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: pytest.FixtureDef[object]
    ) -> Generator[None, Any, Any]:
        if fixturedef.scope == "function":
            return (yield)
        number = self._fixtures[fixturedef] = self._instances = self._instances + 1
        self._put_aside()
        began, value = now(), None
        try:
            value = yield
            return value
        finally:
            code = getattr(fixturedef.func, "__code__", None)
            own = code is not None and code.co_filename.startswith(self._root)
            self._fixture_seconds += (seconds := now() - began)
            self._credit(number, seconds, own and type(value) not in (type(None), bool, int, float))
            # Finalizers run last first, so this one comes before the fixture's own teardown.
            fixturedef.addfinalizer(self._put_aside)

    def pytest_fixture_post_finalizer(self, fixturedef: pytest.FixtureDef[object]) -> None:
        if (number := self._fixtures.pop(fixturedef, None)) and self._set_aside:
            self._credit(number, 0.0, False)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        numbers = map(self._fixtures.get, internals.fixtures_of(item))
        self._used.update(filter(None, numbers))

    def _put_aside(self) -> None:
        self._gather()
        self._set_aside.append(self._hits)
        self._hits = set()

    def _credit(self, fixture: int, seconds: float, holds_state: bool) -> None:
        self._send(Shared(fixture, self._take_hits(), seconds, holds_state, self.exclusive))
        self._hits = self._set_aside.pop()

    def _gather(self) -> None:
        marks, at = self._marks, -1
        while (at := marks.find(b"\1", at + 1)) >= 0:
            marks[at] = 0
            self._hits.add(at)

    def _take_hits(self) -> bytes:
        self._gather()
        hits, self._hits = self._hits, set()
        return array("I", hits).tobytes()

    def _take_reads(self) -> tuple[str, ...]:
        reads, self._reads = self._reads, set()
        return tuple(reads)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _AUDITED:
            # A test may have mocked what we call, or removed its working folder.
            with contextlib.suppress(Exception):
                self._note(event, arguments)
        elif event in defaults.EVENTS:
            self._defaults.note(event, arguments)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        place = arguments[1] if event.startswith("socket") else arguments[0]
        if isinstance(place, tuple):
            self._note_port(event, place[1] if len(place) > 1 else 0)
        elif isinstance(place, str | os.PathLike):
            path = os.fsdecode(place)
            if event == "open" and not arguments[2] & _WRITES:
                self._note_open(path)
            elif os.path.isabs(path) and not path.startswith(self._own_places):
                self.exclusive |= "__pycache__" not in path and event != "socket.connect"

    def _note_port(self, event: str, port: object) -> None:
        """A fixed port is one that two workers would fight over."""
        if not isinstance(port, int) or port == 0:
            self._asked_for_port = True
        elif port < _EPHEMERAL_PORTS or (event == "socket.bind" and not self._asked_for_port):
            self.exclusive = True

    def _note_open(self, path: str) -> None:
        if path.endswith(".pyc"):
            folder, _, name = path.rpartition("__pycache__/")
            real = realpath(f"{folder}{name.partition('.')[0]}.py")
        elif (real := realpath(path)) in self._targets:
            self._note_read(real)
        if real not in self._opened and not real.startswith(self._own_places):
            self._opened.add(real)
            self._send(Opened(real))

    def _note_read(self, path: str) -> None:
        frame: Any = sys._getframe(4)
        if str(frame.f_globals.get("__name__")).startswith(_LOADERS):
            return
        while frame and not frame.f_code.co_filename.startswith(self._root):
            if str(frame.f_globals.get("__name__")).startswith(_SHOWERS):
                return
            frame = frame.f_back
        self._reads.add(path)
