"""Record, test by test, which probes fire and what else a test touches."""

import builtins
import contextlib
import os
import sys
from array import array
from collections.abc import Generator
from os.path import realpath
from time import CLOCK_MONOTONIC, clock_gettime  # freezegun leaves this clock alone
from traceback import walk_stack
from types import FunctionType
from typing import Any

import pytest

from . import internals, modules, randomness, wire
from .marks import boot, name_for
from .runner import Runner

Wrapper = Generator[None, Any, None]
_WRITES = os.O_WRONLY | os.O_RDWR
_CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "sqlite3.connect"}
_AUDITED = {"open", "socket.bind", "socket.connect", *_CHANGES}
_STARTS = {"os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen"}
_LISTS = {"os.listdir", "os.scandir"}
_AUDITED |= _STARTS | _LISTS
_EPHEMERAL_PORTS = 32768


def _now() -> float:
    return clock_gettime(CLOCK_MONOTONIC)


def _can_share(event: str, arguments: tuple[Any, ...]) -> bool:
    """A log that is only added to, a folder that is there already, or a server's socket."""
    if event == "open":
        return bool(arguments[2] & os.O_APPEND)
    return os.path.isdir(arguments[0]) if event == "os.mkdir" else event == "socket.connect"


class Observer:
    def __init__(self, launch: wire.Launch, marks: str, runner: Runner) -> None:
        self._launch, self._runner, self._send = launch, runner, runner.send
        name = name_for(marks)
        exec(boot(marks))
        self._marks = getattr(builtins, name)
        setattr(builtins, f"{name}_by", wire.BY_PYTEST)
        self._call_probe = f"{name}_call"
        self._own_places = (f"{os.path.dirname(launch.temp)}/", "/dev/", "/proc/", "/sys/", "file:")
        self._modules, self._module_count = set(sys.modules), 0
        self._stop, self._file = wire.START, ""
        self._hits: set[int] = set()
        self._set_aside: list[set[int]] = []
        self._opened: set[str] = set()
        self._test, self._copies = wire.NO_TEST, f"{os.path.dirname(launch.temp)}/p/"
        self._asked_for_port = self._exclusive = False
        self._fixtures: dict[object, int] = {}
        self._used: set[int] = set()
        self._instances, self._fixture_seconds, self._state = 0, 0.0, b""
        sys.addaudithook(self._audit)

    def pass_stop(self, stop: int) -> None:
        self._report_outside(stop, modules.loaded(self._launch.targets))
        self._stop, self._file = stop + 1, ""

    def _report_outside(self, stop: int, loaded: list[str]) -> None:
        hits, libraries = self._take_hits(), self._new_libraries()
        if hits or loaded or libraries or self._exclusive:
            self._send(wire.Hits(stop, hits, self._file, loaded, libraries, self._exclusive))
        self._exclusive = False

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self._report_outside(self._stop, [])
        self._file = collector.nodeid.partition("::")[0]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        session.config.option.continue_on_collection_errors = True
        found = self._runner.collection
        rootdir = os.path.relpath(session.config.rootpath, self._launch.root)
        self._send(wire.Collected(found.keys, found.deselected, found.skipped_files, rootdir))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self._report_outside(self._stop, [])
        before, self._state = self._state, randomness.packed_state()
        self._used, self._fixture_seconds, began = set(), 0.0, _now()
        self._test = self._runner.collection.index_of(item)
        yield
        self._gather()
        if min(self._hits, default=0) < 0:  # multiprocessing starts a child with no audit event
            self._send(wire.Unwatched(self._test))
        self._test = wire.NO_TEST
        self._send(
            wire.Ended(
                self._runner.collection.index_of(item),
                max(0.0, _now() - began - self._fixture_seconds),
                self._take_hits(),
                self._runner.is_skipped,
                list(self._used),
                self._exclusive,
                b"" if self._state == before else self._state,
                self._new_libraries(),
            )
        )
        self._exclusive = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        number = self._fixtures[fixturedef] = self._instances = self._instances + 1
        self._put_aside()
        before, self._exclusive = self._exclusive, False
        began, nested = _now(), self._fixture_seconds
        yield
        seconds = _now() - began - (self._fixture_seconds - nested)
        self._fixture_seconds += seconds
        self._credit(fixturedef, number, seconds)
        self._exclusive |= before
        # Finalizers run last first, so this one comes before the fixture's own teardown.
        fixturedef.addfinalizer(self._put_aside)

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        if (number := self._fixtures.pop(fixturedef, None)) and self._set_aside:
            self._credit(fixturedef, number, 0.0)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        self._used.update(filter(None, map(self._fixtures.get, internals.fixtures_of(item))))

    def _put_aside(self) -> None:
        self._gather()
        self._set_aside.append(self._hits)
        self._hits = set()

    def _credit(self, fixture: Any, number: int, seconds: float) -> None:
        code = getattr(fixture.func, "__code__", None)
        own = code is not None and code.co_filename.startswith(f"{self._launch.root}/")
        session = fixture.scope == "session"
        self._send(wire.Shared(number, self._take_hits(), seconds, session, own, self._exclusive))
        self._hits = self._set_aside.pop()

    def _gather(self) -> None:
        """A mark that a child interpreter set is given as its complement."""
        marks = self._marks
        for value in (wire.BY_PYTEST, wire.BY_CHILD):
            at, byte = -1, bytes([value])
            while (at := marks.find(byte, at + 1)) >= 0:
                marks[at] = 0
                self._hits.add(at if value == wire.BY_PYTEST else ~at)

    def _take_hits(self) -> bytes:
        self._gather()
        hits, self._hits = self._hits, set()
        return array("i", hits).tobytes()

    def _new_libraries(self) -> list[str]:
        if len(sys.modules) == self._module_count:
            return []
        self._module_count = len(sys.modules)
        names = [name for name in list(sys.modules) if name not in self._modules]
        self._modules.update(names)
        files = ((name, modules.file_of(sys.modules.get(name))) for name in names)
        return [name for name, file in files if file and not file.startswith(self._own_places)]

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _AUDITED:
            # A test may have mocked what we call, or removed its working folder.
            with contextlib.suppress(Exception):
                self._note(event, arguments)
        elif event == "object.__getattr__" and arguments[1] in ("__defaults__", "__kwdefaults__"):
            self._note_defaults(arguments[0])

    def _note_defaults(self, function: FunctionType) -> None:
        """Reading a function's defaults uses them, as a call does. That probe comes first."""
        code = function.__code__
        if self._call_probe in code.co_names:
            self._hits.update([value for value in code.co_consts if type(value) is int][:1])

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS or (event == "socket.connect" and not self._is_own(arguments[1])):
            if self._caller() != "import":
                self._send(wire.Unwatched(wire.NO_TEST if self._set_aside else self._test))
            if event in _STARTS:
                return
        place = arguments[1] if event.startswith("socket") else arguments[0]
        if event in _LISTS:
            if self._caller() == "project":
                self._note_open(os.fsdecode(place or "."))
        elif isinstance(place, tuple):
            self._note_port(event, place[1] if len(place) > 1 else 0)
        elif isinstance(place, str | os.PathLike):
            path = os.fsdecode(place)
            if event == "sqlite3.connect":
                file = path.removeprefix("file:").partition("?")[0]
                self._note_open(file)
                self._note_open(f"{file}-wal")
            if event == "open" and not arguments[2] & _WRITES:
                self._note_open(path)
            elif os.path.isabs(path) and not path.startswith(self._own_places):
                self._exclusive |= "__pycache__" not in path and not _can_share(event, arguments)

    def _is_own(self, address: Any) -> bool:
        """Whether it is the suite itself that listens there."""
        if not isinstance(address, tuple):
            return os.fsdecode(address).startswith(self._own_places)
        is_here = address[0] in ("127.0.0.1", "::1", "localhost")
        return is_here and self._asked_for_port and address[1] >= _EPHEMERAL_PORTS

    def _caller(self) -> str:
        """The nearest of the project's code and the import of a library, if there is either."""
        for frame, _ in walk_stack(sys._getframe()):
            if frame.f_code.co_filename.startswith(self._copies):
                return "project"
            if frame.f_code.co_filename.startswith("<frozen importlib"):
                return "import"
        return ""

    def _note_port(self, event: str, port: object) -> None:
        """A fixed port is one that two workers would fight over."""
        if not isinstance(port, int) or port == 0:
            self._asked_for_port = True
        elif port < _EPHEMERAL_PORTS or (event == "socket.bind" and not self._asked_for_port):
            self._exclusive = True

    def _note_open(self, path: str) -> None:
        if path.endswith(".pyc"):
            folder, _, name = path.rpartition("__pycache__/")
            path = f"{folder}{name.partition('.')[0]}.py"
        if path not in self._opened:
            self._opened.add(path)
            real = realpath(path)
            if real.startswith(f"{self._launch.root}/") or real == self._launch.root:
                self._send(wire.Opened(real[len(self._launch.root) + 1 :]))
            elif real.startswith(self._copies):
                self._send(wire.Opened(real.removeprefix(self._copies[:-1])))
            elif not real.startswith(self._own_places):
                self._send(wire.Opened(real, in_copy=False))
