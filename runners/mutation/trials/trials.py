"""Run tests in a worker's copy, from the process asked for, and clean up after them."""

import contextlib
import fcntl
import os
import re
import select
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from redproof.fixtures.secrets import mask_values, secret_values
from redproof.reports.exits import NoEvidenceError, UsageError
from redproof.runners.checkout.copy import Copy
from redproof.runners.checkout.environment import Environment
from redproof.runners.checkout.folders import remove
from redproof.runners.checkout.interpreter import Interpreter, find_interpreter
from redproof.runners.guest import wire
from redproof.runners.mutation.model.calls import Load, Open, Progress
from redproof.runners.mutation.model.reach import Reach
from redproof.runners.mutation.trials import processes
from redproof.runners.mutation.trials.limits import Limits
from redproof.runners.mutation.trials.outcome import Outcome
from redproof.runners.mutation.trials.stack import DismissedError, Stack

BASE_SECONDS, TIME_FACTOR = 5.0, 10
BASE_MEMORY, MEMORY_FACTOR = 1 << 30, 2
Files = Mapping[str, bytes]
Patience = Callable[[int], float] | None
_XDIST = ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT", "PYTEST_XDIST_TESTRUNUID")


class Trials:
    reach: Reach

    def __init__(
        self,
        copy: Copy,
        opening: Open,
        load: Load,
        controller: int,
        tell: Callable[[Progress], None],
    ) -> None:
        self.copy, self.sources, self._controller = copy, load.sources, controller
        self.marks, self.log = copy.home / "marks", copy.home / "pytest.log"
        python = load.python
        if not isinstance(python, Interpreter):
            python = find_interpreter(copy.project, python)
        self.interpreter = python
        copy.pin({path: s.text.encode(s.encoding) for path, s in load.sources.items()})
        self.environment = Environment(copy, load.sources, self.interpreter)
        variables = self.environment.variables()
        self._variables = {name: value for name, value in variables.items() if name not in _XDIST}
        # The first worker is plain pytest. The others keep apart from it as xdist's would.
        name = f"gw{opening.number}" if opening.number else ""
        if name:
            self._variables |= zip(_XDIST, (name, str(opening.workers), opening.run), strict=True)
        (position := copy.home / "position").write_bytes(bytes(wire.POSITION_BYTES))
        self._launch = wire.Launch(
            [self.environment.moved(word) for word in load.pytest_args],
            str(copy.root),
            str(copy.temp),
            [str(copy.root / path) for path in load.sources],
            str(position),
            name,
        )
        self._secrets = secret_values(os.environ)
        self._limits = Limits(on_poll=lambda outcome: tell(_progress(outcome)))
        self._exclusive: set[int] = set()
        self._known: wire.Know | None = None
        self._stack: Stack | None = self._start()
        self._is_ready = self._loads_early = self.is_reused = False
        self._base: wire.Advance | None = None
        self._unreachable: list[wire.Advance] = []
        self.kept: set[str] = set()
        """Files that the waiting process made on its way, and that its forks share."""

    def know(self, known: wire.Know) -> None:
        self._known = known
        self._move_to(None)
        if self._stack and self._is_ready:
            self._stack.send(known)

    def brief(self, reach: Reach) -> None:
        self.reach, tests = reach, reach.tests
        self._loads_early |= wire.NEW_PROCESS in reach.untouched_until.values()
        skipped = {index for index, test in enumerate(tests) if test.skipped}
        self.know(wire.Know([t.key for t in tests], skipped, [t.random_state for t in tests]))
        self._exclusive = reach.exclusive_tests
        longest = max(test.seconds for test in tests)

        def allowed(index: int) -> float:
            usual = reach.seconds if index == wire.NO_TEST else longest
            if index >= 0:
                usual = tests[index].seconds + tests[index].setup_seconds
            return BASE_SECONDS + TIME_FACTOR * (usual + reach.session_seconds)

        self._limits = Limits(allowed, BASE_MEMORY + MEMORY_FACTOR * reach.memory)

    def compile(self, order: wire.Probe) -> wire.Probed:
        self.copy.show({})
        outcome = self._root().order(order, self._limits)
        return next((e for e in outcome.events if isinstance(e, wire.Probed)), wire.Probed({}, {}))

    def plain(self, files: Files, order: wire.Run, new_process: bool = False) -> Outcome:
        """In a new process, or in a fork of one that has imported pytest and nothing else."""
        self._move_to(None)
        with self._turn(order):
            if self._loads_early:  # pytest itself imports the project
                self._close_stack()
            self.copy.show(files)
            stack = self._root()
            order = order._replace(fork=not (new_process or self._loads_early))
            outcome = stack.order(order, self._limits)
            remove(self.copy.root / ".pytest_cache")
            is_valid = self._clean_up()
        return outcome if is_valid else self.plain(files, order, new_process)

    def short(
        self, base: wire.Advance, files: Files, order: wire.Run, patience: Patience = None
    ) -> Outcome:
        """In a fork of a process that waits at a stop, or in the fork that stayed."""
        if not order.stay:
            self.end_reuse()
        with self._turn(order):
            if not self._move_to(base):
                return Outcome(refusal="pytest does not get as far as that")
            assert self._stack
            try:
                self.copy.show(files)
            except UsageError:  # a mutant has removed or locked a folder
                self.end_reuse()
                self.copy.show(files)
            outcome = self._stack.order(order, replace(self._limits, patience=patience))
            self.is_reused = bool(outcome.done and outcome.done.stayed)
            is_valid = self.is_reused or self._clean_up()
        return outcome if is_valid else self.short(base, files, order, patience)

    def end_reuse(self) -> None:
        if self.is_reused:
            self.is_reused = False
            self._pop()

    def for_the_user(self, text: str) -> str:
        """With the project's own paths, no secret, and no address that differs by the run."""
        text = text.replace(str(self.copy.root), str(self.copy.project))
        return mask_values(re.sub(r" at 0x[0-9a-f]+>", ">", text), self._secrets)

    def close(self) -> None:
        """Fixtures and sessions get their teardown, unless we were dismissed in a trial."""
        if self._stack and not self._stack.is_busy:
            self._stack.stop_watching()
            self._move_to(None)
        self._close_stack()

    def _start(self) -> Stack:
        python = self.environment.python
        return Stack(python, self._variables, self._launch, self.log, self._controller)

    def _root(self) -> Stack:
        stack = self._stack = self._stack or self._start()
        if not self._is_ready:
            ready = stack.order(None, self._limits).ready
            self._is_ready = True
            self._loads_early |= bool(ready and ready.loaded)
            if not ready and not self._known:
                said = self.log.read_text(encoding="utf-8", errors="replace").strip()
                last = self.for_the_user(said.rpartition("\n")[2])
                raise NoEvidenceError(f"{self.interpreter.path} cannot import pytest: {last}")
            if self._known:
                stack.send(self._known)
            processes.spare_strays()
        return stack

    def _move_to(self, base: wire.Advance | None) -> bool:
        if self._base is not base and self._base != base and base not in self._unreachable:
            self.end_reuse()
            if self._base:
                self._base, self.kept = None, set()
                self._pop()
            if base:
                self.copy.show({})
                if self._root().order(base, self._limits).ready:
                    self._base, self.kept = base, self.copy.changes()
                    processes.spare_strays()
                else:
                    self._unreachable.append(base)
                    self._clean_up()
        return self._base is base or self._base == base

    def _pop(self) -> None:
        assert self._stack
        self._stack.order(wire.Quit(), self._limits)
        self._clean_up()

    def _close_stack(self) -> None:
        if self._stack:
            self._stack.close()
        self._stack, self._is_ready, self._base, self.kept = None, False, None, set()

    def _clean_up(self) -> bool:
        """False if what ran proves nothing, since the copy was not yet fit for it."""
        pids = self._stack.pids if self._stack else []
        if len(pids) != 1 + bool(self._base):  # it has ended, or a mutant has killed its parent
            self._close_stack()
        if not self._base:
            processes.spare(pids[:1])
        processes.end_strays()
        return self.copy.restore(self.kept)

    @contextlib.contextmanager
    def _turn(self, order: wire.Run) -> Iterator[None]:
        """Workers take turns with a fixed port or an outside file, all over this machine."""
        tests = self._exclusive if order.tests is None else order.tests
        if self._exclusive.isdisjoint(tests):
            yield
            return
        lock = os.open(self.copy.project, os.O_RDONLY)
        try:
            while True:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                if select.select([self._controller], [], [], 0.002)[0]:
                    raise DismissedError
            yield
        finally:
            os.close(lock)


def _progress(outcome: Outcome) -> Progress:
    return Progress(outcome.begun, len(outcome.collected.keys) if outcome.collected else 0)
