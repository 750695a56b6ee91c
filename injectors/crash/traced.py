"""A long-running program under the tracer, for a test that drives it and picks its own faults."""

import os
from collections.abc import Iterable
from typing import Any

from redproof.injectors.crash.runs import unsupported
from redproof.injectors.crash.states import State, states
from redproof.injectors.crash.trace import Trace
from redproof.injectors.process.process import Command, Process, ProcessError, StrPath
from redproof.injectors.supervisor.messages import Arm, Watch
from redproof.injectors.supervisor.operations import Aim, Kind, Operation
from redproof.injectors.sweep import NeverFiredError
from redproof.reports.exits import NoEvidenceError


class TracedProcess(Process):
    """A `Process` whose operations on `folder` are recorded. It changes `folder` itself."""

    def __init__(self, command: Command, *, folder: StrPath, **options: Any) -> None:
        if reason := unsupported():
            raise NoEvidenceError(reason)
        super().__init__(command, **options)
        self._folder = os.path.realpath(folder)
        self._next: Aim | None = None
        self._armed: Aim | None = None

    def __exit__(self, error_type: object = None, *_: object) -> None:
        try:
            if error_type is None:
                self._prove()
        finally:
            self.close()

    @property
    def operations(self) -> list[Operation]:
        """The system calls on the folder since the latest start, in the order they ran."""
        operations = (record.operation for record in self._trace().records)
        return [operation for operation in operations if operation.kind is not Kind.MAPPED_WRITE]

    @property
    def fired(self) -> Operation | None:
        """The operation at which the armed fault happened, once it has."""
        return self._status().fired

    def arm(
        self,
        nth: int,
        error: int | None = None,
        *,
        kinds: Iterable[Kind] | None = None,
        lasting: bool = False,
    ) -> None:
        """Kill it and its descendants just before its `nth` operation from now, or from its next
        start if it is not running. With `error`, fail that operation instead, and if `lasting`
        the later ones too. Only `kinds` are counted. Leaving `with` fails if it never fired."""
        if nth < 1:
            raise ValueError(f"operations are counted from 1, not {nth}")
        self._prove()
        aim = Aim(nth, error, frozenset(Kind if kinds is None else kinds), lasting=lasting)
        if self._supervisor and self.running:
            self._supervisor.ask(Arm(aim))
            self._armed = aim
        else:
            self._next = aim

    def disarm(self) -> None:
        self._next = self._armed = None
        if self._supervisor:
            self._supervisor.ask(Arm(None))

    def states(self, *, power_loss: bool = False) -> list[State]:
        """Every state in which a kill, or a power loss, could have left the folder since the
        latest start. Of equal states the latest stands for all. Call it once the program ended."""
        if self.running:
            raise ProcessError(f"{self._name} is still running: kill it first")
        trace = self._trace()
        found = states(trace, trace.names(), power_loss=power_loss, told=lambda cut: cut)
        return found.kills + found.power_losses

    def unseen(self) -> list[str]:
        """The writes that `states` cannot account for. Call it once the program ended."""
        return self._trace().unseen(self._folder)

    def _watch(self) -> Watch:
        if self._armed and not self.fired:
            raise NeverFiredError(_never(self._armed))
        self._armed, self._next = self._next, None
        return Watch(self._folder, str(self._scratch / "journal"), aim=self._armed)

    def _prove(self) -> None:
        if aim := self._next or (None if self.fired else self._armed):
            raise NeverFiredError(_never(aim))

    def _trace(self) -> Trace:
        if not self._supervisor:
            raise ProcessError(f"{self._name} has a trace only between start and close")
        self._status()  # so that the operation that is running has been written down
        return Trace(self._scratch / "journal", self._log_file.read_bytes())


def _never(aim: Aim) -> str:
    return f"the fault armed for operation {aim.nth} never fired; disarm it if that is expected"
