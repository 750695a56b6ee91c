"""A real program under a test's control."""

import contextlib
import os
import re
import shlex
import signal
import socket
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from redproof.injectors.deadline import Deadline, pause
from redproof.injectors.process import family
from redproof.injectors.supervisor import marks
from redproof.injectors.supervisor.client import SupervisorClient
from redproof.injectors.supervisor.messages import KillAll, ProgramStatus, Signal, Start, Watch

StrPath = str | os.PathLike[str]
Command = Sequence[StrPath | int]
Ready = int | str | re.Pattern[str] | Callable[[], object] | None

_POLL = 0.005
_TAIL_LINES = 15


class ProcessError(AssertionError):
    """The program did not become ready, or did not end, when it should have."""


@dataclass(frozen=True)
class Survivor:
    pid: int
    command: tuple[str, ...]


def free_port() -> int:
    """A loopback TCP port that nothing is using now."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Process:
    """A program that starts on `start` or `with`, and ends with all its descendants on `close`.

    `ready` is a TCP port that it must listen on, a text or pattern that it must print, or a
    function that must return something true. `env` adds to this process's environment, or
    without `inherit` takes its place.
    """

    def __init__(
        self,
        command: Command,
        *,
        cwd: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        ready: Ready = None,
        timeout: float = 30,
        log: StrPath | None = None,
        inherit: bool = True,
    ) -> None:
        self._command = words(command)
        self._cwd = os.path.abspath(cwd or ".")
        self._inherited: Mapping[str, str] = os.environ if inherit else {}
        self._env = dict(env or {})
        self._ready = ready
        self._timeout = timeout
        self._log = Path(log).absolute() if log else None
        self._supervisor: SupervisorClient | None = None
        self._mark = marks.new()
        self._cleanup = contextlib.ExitStack()
        self._final = ProgramStatus()
        self._final_output = ""
        self.match: re.Match[str] | None = None  # of a `ready` pattern, in the latest start

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int:
        return self._status().pid

    @property
    def returncode(self) -> int | None:
        """None while it runs, and negative if a signal ended it."""
        return self._status().returncode

    @property
    def running(self) -> bool:
        status = self._status()
        return status.pid != 0 and status.returncode is None

    @property
    def output(self) -> str:
        """All that it has printed, on both streams, over all its starts."""
        if self._supervisor is None:
            return self._final_output
        return self._log_file.read_bytes().decode(errors="replace")

    def start(self) -> Self:
        """Start it and wait until it is ready. If it never is, close it and raise."""
        if self.running:
            raise ProcessError(f"{self._name} is already running")
        try:
            supervisor = self._supervisor or self._open()
            printed = self._log_file.stat().st_size
            env = {**self._inherited, "PWD": self._cwd, **self._env}
            env |= marks.added(self._mark, env)
            start = Start(self._command, self._cwd, env, str(self._log_file), self._watch())
            if problem := supervisor.ask(start).problem:
                raise ProcessError(problem)
            self._await_ready(supervisor, printed)
        except BaseException:
            self.close()
            raise
        return self

    def wait(self, timeout: float | None = None) -> int:
        """Wait until it ends, and return its exit status."""
        seconds = self._timeout if timeout is None else timeout
        if self._supervisor and not self._supervisor.wait(_ended, seconds):
            raise self._error(f"was still running after {seconds:g} s")
        if (returncode := self.returncode) is None:
            raise ProcessError(f"{self._name} was never started")
        return returncode

    def kill(self, signal_number: int = signal.SIGKILL) -> int:
        """Signal the program alone, not its children, and wait until it ends."""
        if self._supervisor:
            self._supervisor.ask(Signal(int(signal_number)))
        return self.wait()

    def restart(self) -> Self:
        self.kill()
        return self.start()

    def descendants(self) -> list[Survivor]:
        """The live processes that it started, however detached, over all its starts."""
        found, own = [], self.pid
        for process in self._family():
            with contextlib.suppress(psutil.Error):
                if process.pid != own:
                    found.append(Survivor(process.pid, tuple(process.cmdline())))
        return found

    def survivors(self, grace: float = 1) -> list[Survivor]:
        """The descendants that are still alive after `grace` seconds. None left ends the wait."""
        deadline = Deadline(grace)
        while (found := self.descendants()) and deadline.left:
            pause(_POLL)
        return found

    def close(self) -> None:
        """Kill it and all its descendants."""
        with self._cleanup:
            if self._supervisor:
                try:
                    self._final = self._supervisor.ask(KillAll())
                    for stray in self._strays():
                        with contextlib.suppress(psutil.NoSuchProcess):
                            stray.kill()
                    self._final_output = self.output
                finally:
                    self._supervisor = None

    def _open(self) -> SupervisorClient:
        scratch = tempfile.TemporaryDirectory(prefix="redproof-")
        self._scratch = Path(self._cleanup.enter_context(scratch))
        self._log_file = self._log or self._scratch / "output"
        self._log_file.touch()
        self._supervisor = SupervisorClient()
        self._cleanup.callback(self._supervisor.close)
        return self._supervisor

    def _watch(self) -> Watch | None:
        return None

    def _status(self) -> ProgramStatus:
        return self._supervisor.ask() if self._supervisor else self._final

    def _family(self) -> list[psutil.Process]:
        kept = family.descendants(self._supervisor.pid) if self._supervisor else []
        return sorted({*kept, *self._strays()}, key=lambda process: process.pid)

    def _strays(self) -> list[psutil.Process]:
        return [] if sys.platform == "linux" else marks.marked(self._mark)

    def _await_ready(self, supervisor: SupervisorClient, printed: int) -> None:
        deadline = Deadline(self._timeout)
        while True:
            status = supervisor.ask()
            if self._is_ready(printed) or (status.fired and _ended(status)):
                return
            # A launcher may exit with 0 and leave the server running.
            if status.returncode or (_ended(status) and not self._family()):
                raise self._error(f"exited with {status.returncode} before it was ready")
            if not deadline.left:
                raise self._error(f"was not ready after {self._timeout:g} s")
            pause(_POLL)

    def _is_ready(self, printed: int) -> bool:
        match self._ready:
            case None:
                return True
            case int(port):
                # Connecting would also succeed if a stranger had the port.
                return port in family.listening_ports(self._family())
            case str(text):
                return text.encode() in self._log_file.read_bytes()[printed:]
            case re.Pattern() as pattern:
                # Whole lines only: half of a port number matches too.
                lines = self._log_file.read_bytes()[printed:].rpartition(b"\n")
                self.match = pattern.search(b"".join(lines[:2]).decode(errors="replace"))
                return self.match is not None
            case probe:
                with contextlib.suppress(OSError):
                    return bool(probe())
                return False

    @property
    def _name(self) -> str:
        return f"`{shlex.join(self._command)}`"

    def _error(self, what: str) -> ProcessError:
        return ProcessError(f"{self._name} {what}{tail(self.output)}")


def words(command: Command) -> list[str]:
    if isinstance(command, str) or not command:
        raise ValueError(f"a command is a list of one or more words, not {command!r}")
    return [str(word) if isinstance(word, int) else os.fspath(word) for word in command]


def tail(output: str) -> str:
    """The last lines of a program's output, to end a message with."""
    lines = output.strip().splitlines()[-_TAIL_LINES:]
    return "".join(f"\n  | {line[:500]}" for line in lines)


def _ended(status: ProgramStatus) -> bool:
    return status.returncode is not None
