"""Run a command again and again in one folder, under the tracer, leaving no process behind."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from redproof.injectors.deadline import Deadline
from redproof.injectors.supervisor.client import SupervisorClient
from redproof.injectors.supervisor.linux import this_machine
from redproof.injectors.supervisor.messages import KillAll, Start, Watch
from redproof.injectors.supervisor.operations import Operation
from redproof.reports.exits import NoEvidenceError

IDLE_SECONDS = 5.0


class Run(NamedTuple):
    """`returncode` is None if it ran out of time. `lingered` if descendants had to be killed."""

    returncode: int | None
    output: bytes
    fired: Operation | None
    lingered: bool = False
    operations: int = 0
    trespass: Operation | None = None
    was_read: frozenset[str] = frozenset()

    @property
    def text(self) -> str:
        return self.output.decode(errors="replace")


def unsupported() -> str | None:
    """Why programs cannot be traced on this system, or None if they can."""
    if this_machine(kernel=(5, 3)):
        return None
    system = os.uname()
    return (
        "tracing a program's writes needs Linux 5.3 or later on x86_64 or aarch64, "
        f"and this is {system.sysname} {system.release} on {system.machine}"
    )


class Runner:
    def __init__(self, folder: str, log: Path, env: Mapping[str, str], timeout: float) -> None:
        self._folder = folder
        self._log = log
        # Python's own cache files would be points, and would differ between runs.
        self._env = {**os.environ, "PWD": folder, "PYTHONDONTWRITEBYTECODE": "1", **env}
        self._timeout = timeout
        self._supervisor = SupervisorClient()

    def close(self) -> None:
        self._supervisor.close()

    def run(self, command: list[str], watch: Watch, env: Mapping[str, str] | None = None) -> Run:
        supervisor, deadline = self._supervisor, Deadline(self._timeout)
        self._log.write_bytes(b"")
        start = Start(command, self._folder, {**self._env, **(env or {})}, str(self._log), watch)
        if problem := supervisor.ask(start).problem:
            raise NoEvidenceError(problem)
        in_time = supervisor.wait(lambda status: status.returncode is not None, deadline.left)
        # What it left in the background may still write: wait for as long as that goes on.
        operations = -1
        while (
            not watch.reads
            and in_time
            and operations != (operations := supervisor.ask().operations)
        ):
            if supervisor.wait(lambda status: status.childless, min(IDLE_SECONDS, deadline.left)):
                break
            in_time = deadline.left > 0 or operations == supervisor.ask().operations
        lingered = not supervisor.ask().childless
        status = supervisor.ask(KillAll())
        returncode = status.returncode if in_time else None
        traced = status.operations, status.trespass, status.was_read
        return Run(returncode, self._log.read_bytes(), status.fired, lingered, *traced)
