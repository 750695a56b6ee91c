"""Run the suite once, in order, on bytecode that holds probes."""

import ast
import contextlib
import glob
import re
import sys
from array import array
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from redproof.reports.exits import NoEvidenceError, RedproofError, UsageError
from redproof.runners.guest import wire
from redproof.runners.guest.marks import boot
from redproof.runners.guest.sites import sites
from redproof.runners.mutation.model.reach import ReachLog, RedSuiteError, with_last_marks
from redproof.runners.mutation.mutants.tree import parse
from redproof.runners.mutation.trials.halving import smallest_red
from redproof.runners.mutation.trials.outcome import Outcome
from redproof.runners.mutation.trials.trials import Trials

_PYTEST_USAGE, _PYTEST_NO_TESTS = 4, 5
_SHOWN = 5
Statement = tuple[str, int]


@contextlib.contextmanager
def marks_file(trials: Trials, size: int) -> Iterator[Path]:
    """Every new interpreter maps it, since a function can be sent to one without its module."""
    marks, hook = trials.marks, trials.environment.site / "redproof-marks.pth"
    marks.write_bytes(bytes(size))
    hook.write_text(f"import builtins; {boot(str(marks))}\n")
    try:
        yield marks
    finally:
        hook.unlink()


class FirstPass:
    def __init__(self, trials: Trials, part: tuple[int, int]) -> None:
        self._trials, self._part = trials, part
        self._whole = wire.Run(
            plain=True, patience=0, marks=str(trials.marks), part=part, log=str(trials.log)
        )

    def run(self) -> ReachLog:
        first, reach_log = self._probed((), self._whole)
        if self._is_green(first):
            return reach_log
        with marks_file(self._trials, 1):
            plain = self._trials.plain({}, self._whole)
        if not self._is_green(plain):
            raise self._explain(plain)
        second, reach_log = self._probed((), self._whole)
        if first.failed & second.failed or not second.ran_all(plain):
            second, reach_log = self._probed(self._unfit(second, plain), self._whole)
        else:
            reach_log.flaky = first.failed | second.failed
        if not second.ran_all(plain):
            raise NoEvidenceError(
                "the suite passes, but does not run to its end once the code holds probes:\n"
                f"{self._evidence(second)}\nLeave out the file that cannot hold them, with "
                "`exclude` in [tool.redproof]."
            )
        return reach_log

    def _unfit(self, red: Outcome, plain: Outcome) -> list[Statement]:
        """The functions and statements that cannot hold probes, such as those numba compiles."""
        assert plain.collected
        self._trials.know(wire.Know(plain.collected.keys, set(), []))
        statements = [
            (path, number)
            for path, source in self._trials.sources.items()
            for number in _outermost(parse(source))
        ]

        def is_red(probed: Collection[Statement]) -> bool:
            return not self._probed(set(statements).difference(probed), order)[0].passed

        # The failed tests are enough, unless they need the others.
        order = wire.Run(sorted(red.failed) if red.ran_all(plain) else None, plain=True)
        if order.tests and is_red(()):
            order = wire.Run(plain=True)
        if is_red(()):
            return []
        return [each for found in smallest_red(statements, is_red) for each in found]

    def _probed(self, without: Collection[Statement], order: wire.Run) -> tuple[Outcome, ReachLog]:
        trials = self._trials
        root = trials.copy.root
        skipped: dict[str, list[int]] = {}
        for path, number in without:
            skipped.setdefault(f"{root}/{path}", []).append(number)
        probed = trials.compile(wire.Probe(str(trials.marks), skipped))
        files, size = self._layout(probed)
        with marks_file(trials, size) as marks:
            outcome = trials.plain({}, order)
        for file in map(root.joinpath, trials.sources):
            for cached in file.parent.glob(f"__pycache__/{glob.escape(file.stem)}.*.pyc"):
                cached.unlink()
        events = with_last_marks(outcome.events, marks.read_bytes(), str(root))
        reach_log = ReachLog(events, files, size, outcome.seconds, outcome.memory)
        reach_log.pytest_version = trials.interpreter.pytest_version
        reach_log.lines = {path: probed.lines.get(f"{root}/{path}", {}) for path in files}
        return outcome, reach_log

    def _layout(self, probed: wire.Probed) -> tuple[dict[str, tuple[int, "array[int]"]], int]:
        """A file that the tests' Python reads otherwise than ours is left to the second look."""
        trials, files = self._trials, {}
        size = max((at + len(data) for at, data in probed.files.values()), default=1)
        is_ours = trials.interpreter.version == sys.version_info[:2]
        for path, source in trials.sources.items():
            first, data = probed.files.get(f"{trials.copy.root}/{path}", (0, b""))
            files[path] = first, (marks := array("i", data))
            if not (marks and is_ours) and (count := len(sites(parse(source)))) != len(marks):
                files[path], size = (size, array("i", [wire.UNPROBED]) * count), size + count
        return files, size

    def _is_green(self, outcome: Outcome) -> bool:
        """Only the first part of a suite is sure to hold a test."""
        return outcome.passed and bool(outcome.begun or self._part[0]) and outcome.running < 0

    def _explain(self, outcome: Outcome) -> RedproofError:
        output = self._output()
        if outcome.exit_code == _PYTEST_USAGE and not outcome.troubles and "conftest" not in output:
            return UsageError(f"pytest refused its arguments:\n{self._evidence(outcome)}")
        if outcome.exit_code in (0, _PYTEST_NO_TESTS) and not outcome.begun:
            dropped = outcome.collected.deselected if outcome.collected else 0
            cause = f"all {dropped} were deselected" if dropped else "pytest found or ran none"
            return NoEvidenceError(
                f"no tests were selected: {cause}. Check the arguments after `--`, and `addopts` "
                "and `testpaths` in the project's pytest settings."
            )
        return RedSuiteError(
            f"the suite is red with no mutant, so a failure would prove nothing:\n"
            f"{self._evidence(outcome)}\nMake it pass, or deselect these tests after `--`. The "
            "suite runs in a copy of the project, in one process, with `random` seeded. "
            f"{self._trials.copy.note}".rstrip(),
            output,
        )

    def _evidence(self, outcome: Outcome) -> str:
        lines = [f"{trouble.node}: {trouble.message}" for trouble in outcome.troubles]
        if len(lines) > _SHOWN:
            lines[_SHOWN:] = [f"and {len(lines) - _SHOWN} more"]
        if outcome.collected and outcome.running >= 0:
            node = outcome.collected.keys[outcome.running][0]
            lines.append(f"{node}: pytest ended here with status {outcome.exit_code}")
        lines = lines or [line for line in self._output().splitlines() if line.strip()][-_SHOWN:]
        return self._trials.for_the_user("\n".join(f"  {line}" for line in lines))

    def _output(self) -> str:
        text = self._trials.log.read_text(encoding="utf-8", errors="replace")
        return self._trials.for_the_user(re.sub(r"\x1b\[[0-9;]*m", "", text))


def _outermost(module: ast.Module) -> Sequence[int]:
    """The numbers of the statements of a module and of its classes."""
    numbers = {node: number for number, node in enumerate(sites(module))}
    statements = list(module.body)
    for node in statements:  # it grows as we go
        if isinstance(node, ast.ClassDef):
            statements += node.body
    return [numbers[node] for node in statements if not isinstance(node, ast.ClassDef)]
