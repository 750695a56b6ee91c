"""The copy of a folder, and the runs of the command and the check in it."""

import contextlib
import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from redproof.injectors.crash import folders, points
from redproof.injectors.crash.check_reads import CheckReads
from redproof.injectors.crash.linked_data import LinkedData
from redproof.injectors.crash.runs import Run, Runner
from redproof.injectors.crash.states import State, killed_at, tree_of
from redproof.injectors.crash.trace import Trace
from redproof.injectors.crash.tree import Tree
from redproof.injectors.process.process import StrPath, tail
from redproof.injectors.supervisor.calls import within
from redproof.injectors.supervisor.messages import Watch
from redproof.injectors.supervisor.operations import Aim
from redproof.injectors.sweep import (
    CheckError,
    NeverFiredError,
    Point,
    Sweep,
    explain,
    failure_types,
    judge,
)
from redproof.reports.exits import NoEvidenceError, RedproofError, UsageError

_UNHARMED = Point("unharmed", "after a run with no fault")
_NOT_RUNNABLE = (126, 127)  # as a shell reports it
_LINKED = "a link leads there. Sweep a folder that holds those files themselves, as `cp -RL` makes"


@dataclass(frozen=True)
class Aftermath:
    """What a check is given. `returncode` is negative for a program that did not get to exit."""

    folder: Path
    point: Point
    returncode: int
    output: str


Check = Callable[[Aftermath], object] | str


class SweptCopy:
    def __init__(
        self,
        command: list[str],
        check: Check,
        folder: StrPath,
        env: Mapping[str, str],
        timeout: float,
        keep: StrPath | None,
        cleanup: contextlib.ExitStack,
    ) -> None:
        self._command, self._check, self._timeout = command, check, timeout
        self._original = os.path.realpath(folder)
        self._keep = Path(keep) if keep else None
        if not os.path.isdir(self._original):
            raise UsageError(f"{folder} is not a folder")
        scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="redproof-"))
        self._scratch = Path(scratch).resolve()
        for place in filter(None, (self._scratch, self._keep)):
            if within(self._original, os.path.realpath(place)):
                raise UsageError(f"{folder} must not change, so it cannot hold {place}")
        self._copy = str(self._scratch / "copy" / os.path.basename(self._original))
        os.mkdir(os.path.dirname(self._copy))
        self._pristine = folders.load_for_copy(self._original, self._copy)
        self._protected = folders.reach(self._original)
        self._layout = folders.Layout(self._copy)
        self._runner = Runner(self._copy, self._scratch / "log", env, timeout)
        cleanup.callback(self._runner.close)
        self._layout.set(self._pristine)
        program = os.path.join(self._copy, command[0]) if "/" in command[0] else command[0]
        if not shutil.which(program, path=env.get("PATH")):
            raise UsageError(f"cannot run {command[0]}: no such program, as seen from the copy")
        linked = self._protected[1:] if callable(check) else ()
        self._linked = LinkedData(linked, str(self._scratch / "linked"))
        self._recorded = False
        self._refusal: UsageError | None = None

    def trace(self, sweep: Sweep) -> tuple[Trace, list[str]]:
        journal = self._scratch / "journal"
        run = self._last = self._run(journal=str(journal))
        if run.returncode != 0:
            again = ", the second time" * self._recorded
            raise NoEvidenceError(f"with no fault{again}, the command {self._ending(run)}")
        if run.lingered:
            sweep.note("the command left idle processes behind, which were killed")
        self._recorded = True
        trace = Trace(journal, run.output)
        return trace, trace.unseen(self._copy)

    def check_unharmed(self, trace: Trace) -> None:
        self._reads = CheckReads(trace, self._original, self._copy)
        try:
            self._judge(_UNHARMED, 0, self._last.text)
        except RedproofError:
            raise
        except failure_types() as error:
            raise NoEvidenceError(f"{_UNHARMED.where}, {explain(error)}") from error

    def refuse_a_blind_check(self) -> None:
        if names := self._reads.only_in_the_original():
            raise NoEvidenceError(
                f"the check read {os.path.normpath(os.path.join(self._original, names[0]))}, which "
                "no fault reaches, and not that of the copy: it must read the copy, "
                + ("at `after.folder`" if callable(self._check) else "by relative paths")
            )

    def attempt(self, sweep: Sweep, plan: points.FaultPoint | State, trace: Trace) -> None:
        if isinstance(plan, State):
            run, point = self._build(plan)
        else:
            run, point = self._inject(sweep, plan, trace)
        left = folders.load(self._copy) if self._keep else {}
        with sweep.trying(point):
            if not run.fired and not isinstance(point, State):
                raise NeverFiredError(f"no later run reached it; the last {self._ending(run)}")
            try:
                if run.returncode is None:
                    raise CheckError(f"the command {self._ending(run)}")
                self._judge(point, run.returncode, run.text)
            except failure_types():
                self._save(sweep, point, left)
                raise
        if self._refusal:  # of the whole sweep, and no failure of this point
            raise self._refusal

    def _build(self, state: State) -> tuple[Run, Point]:
        self._layout.set(tree_of(state))
        return Run(-signal.SIGKILL, state.output.encode(), None), state

    def _inject(self, sweep: Sweep, fault: points.FaultPoint, trace: Trace) -> tuple[Run, Point]:
        lengths = set()
        for aim in (fault.aim, fault.aim, fault.fallback, fault.fallback):
            run = self._run(aim)
            if run.fired and aim is fault.fallback:
                sweep.note("runs differ, so some faults hit another path than was recorded")
                where = f"{fault.how} {trace.describe(fault.number, run.fired)}"
                return run, Point(fault.key, where)
            if run.fired or run.returncode != 0:
                return run, fault
            lengths.add(run.operations)
        # A race may not go the same way again, but the trace shows what a kill would have left.
        racy = 0 not in lengths and (trace.writers() > 1 or len(lengths) > 1)
        if not racy or fault.aim.error is not None:
            return run, fault
        sweep.note(f"no later run had {fault.key}, so its state was built from the trace")
        return self._build(killed_at(trace, fault.number + fault.aim.after, fault))

    def _run(self, aim: Aim | None = None, journal: str | None = None) -> Run:
        self._layout.set(self._pristine)
        run = self._runner.run(self._command, Watch(self._copy, journal, self._protected, aim))
        self._refuse_trespass("command", run.trespass)
        return run

    def _refuse_trespass(self, who: str, what: object) -> None:
        if what:
            direct = f" {self._original}/" in f" {what}/"
            self._refusal = UsageError(
                f"the {who} reached out of its copy of {self._original} ({what}), and was "
                f"stopped: {'give it paths relative to that folder' if direct else _LINKED}"
            )
            raise self._refusal

    def _judge(self, point: Point, returncode: int, output: str) -> None:
        watch = Watch(self._copy, None, self._protected, reads=self._reads.paths)
        if callable(self._check):
            self._linked.substitute(self._copy)
            trespasses: list[str] = []
            try:
                with self._reads.in_this_process(watch, trespasses):
                    judge(self._check(Aftermath(Path(self._copy), point, returncode, output)))
            finally:
                self._refuse_trespass("check", ", ".join(trespasses))
            return
        printed = self._scratch / "output"
        printed.write_text(output, encoding="utf-8")
        env = {"REDPROOF_EXIT": str(returncode), "REDPROOF_OUTPUT": str(printed)}
        run = self._runner.run(["/bin/sh", "-c", self._check], watch, env)
        self._refuse_trespass("check", run.trespass)
        self._reads.seen |= run.was_read
        if run.returncode in _NOT_RUNNABLE and point is _UNHARMED:
            raise UsageError(f"the check cannot be run: it {self._ending(run)}")
        if run.returncode != 0:
            raise CheckError(f"the check {self._ending(run)}")

    def _save(self, sweep: Sweep, point: Point, left: Tree) -> None:
        if self._keep:
            self._keep.mkdir(parents=True, exist_ok=True)
            name = "".join(c if c.isalnum() or c in "._" else "-" for c in point.key)[:50]
            folders.Layout(tempfile.mkdtemp(prefix=f"{name}-", dir=self._keep.resolve())).set(left)
            sweep.note(f"the failing states, as they were before the check, are in {self._keep}")

    def _ending(self, run: Run) -> str:
        if run.returncode is None:
            return f"was still running after {self._timeout:g} s{tail(run.text)}"
        return f"exited with {run.returncode}{tail(run.text)}"
