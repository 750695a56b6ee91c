"""Run the suite with probes and no mutant, and turn what happened into a Baseline."""

import re
from array import array
from collections import defaultdict
from functools import cached_property

from redproof.reports.exits import NoEvidenceError, UsageError
from redproof.reports.mutation.model import Route
from redproof.runners.mutation.baseline import Baseline, TestFacts
from redproof.runners.mutation.harness import wire
from redproof.runners.mutation.jobs import Alone, Survey
from redproof.runners.mutation.mutants.probes import add_probes
from redproof.runners.mutation.worker.lab import ORIGINAL, ROUTES, Lab, Variant
from redproof.runners.mutation.worker.pytest_process import Trial

_PYTEST_USAGE, _PYTEST_NO_TESTS = 4, 5
_SHOWN = 5


class Surveyor:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._marks = lab.workspace.home / "marks"
        self._probe_of: dict[int, int] = {}

    @cached_property
    def _probed(self) -> Variant:
        files, load = {}, self._lab.load
        for path, source in load.sources.items():
            compared = load.compared.get(path)
            text, shared = add_probes(source, load.sites[path], str(self._marks), compared)
            files[path] = text.encode()
            self._probe_of |= shared
        self._marks.write_bytes(bytes(len(self._probe_of)))
        return Variant(files, marks=str(self._marks))

    def survey(self, call: Survey) -> Baseline:
        trial = self._run_probed(call)
        blind = flaky = set[str]()
        if not _is_green(trial, call):
            plain = self._lab.run(
                Route.PROCESS, ORIGINAL, None, survey=True, finish=True, part=call.part
            )
            if not _is_green(plain, call):
                raise self._explain(plain)
            first = _failed(trial)
            trial = self._run_probed(call)
            blind, flaky = first & _failed(trial), first ^ _failed(trial)
            if trial.started < plain.started or (trial.failure and trial.failure.collecting):
                raise NoEvidenceError(
                    "the suite passes, but does not run to its end once the code holds probes:\n"
                    f"{self._evidence(trial)}\nLeave out the file that cannot hold them, with "
                    "`exclude` in [tool.redproof]."
                )
        baseline = self._digest(trial)
        baseline.seconds = trial.seconds - sum(test.seconds for test in baseline.tests)
        places = {test.node: index for index, test in enumerate(baseline.tests)}
        baseline.blind = {places[node] for node in blind if node in places}
        baseline.flaky = {places[node] for node in flaky if node in places}
        return baseline

    def alone(self, test: int) -> Alone:
        route = next(route for route in ROUTES if self._lab.offers(route, self._probed))
        trial = self._lab.run(route, self._probed, [test], survey=True, stay=route is Route.SWAP)
        if not trial.passed:
            return Alone()
        hits = (e.hits for e in trial.events if isinstance(e, wire.Ended | wire.Shared))
        return Alone(b"".join(hits), writes=not trial.stayed)

    def _run_probed(self, call: Survey) -> Trial:
        variant = self._probed
        self._marks.write_bytes(bytes(len(self._probe_of)))
        checkpoints: list[bool] | None = [] if call.with_state else None
        return self._lab.run(
            Route.PROCESS,
            variant,
            None,
            checkpoints=checkpoints,
            survey=True,
            finish=True,
            part=call.part,
        )

    def _digest(self, trial: Trial) -> Baseline:
        collected = next(event for event in trial.events if isinstance(event, wire.Collected))
        baseline = Baseline(collected, [], memory=trial.peak_memory, probe_of=self._probe_of)
        baseline.static = {at for at, mark in enumerate(self._marks.read_bytes()) if mark}
        fixtures: dict[int, list[wire.Shared]] = defaultdict(list)
        endings: list[tuple[wire.TestKey, wire.Ended]] = []
        for event in trial.events:
            match event:
                case wire.Started():
                    key = event.test
                case wire.Ended():
                    endings.append((key, event))
                case wire.Shared():
                    fixtures[event.fixture].append(event)
                case wire.Step():
                    baseline.steps.append(event.name)
                case wire.Opened():
                    baseline.outside.add(event.path)
                case wire.Outside():
                    baseline.static.update(array("I", event.hits))
                    for probe in array("I", event.hits):
                        baseline.importers.setdefault(probe, []).append(event.file)
                        baseline.first_step.setdefault(probe, len(baseline.steps))
                    baseline.read_outside.update(map(self._relative, event.reads))
        unclaimed = set(fixtures)
        for index, (key, ended) in enumerate(endings):
            shared = [event for number in ended.fixtures for event in fixtures[number]]
            unclaimed -= set(ended.fixtures)
            baseline.tests.append(
                TestFacts(
                    key,
                    max(ended.seconds, 0),
                    sum(event.seconds for event in shared),
                    ended.hits,
                    ended.skipped,
                    writes=bool(ended.digest),
                    shares=frozenset(event.fixture for event in shared if event.holds_state),
                    exclusive=ended.exclusive or any(event.exclusive for event in shared),
                    by_chance=ended.by_chance,
                )
            )
            for probe in set(array("I", ended.hits + b"".join(event.hits for event in shared))):
                baseline.reach.setdefault(probe, array("I")).append(index)
            for path in ended.reads:
                baseline.readers.setdefault(self._relative(path), set()).add(index)
            baseline.modules += ended.modules
        for event in (event for number in unclaimed for event in fixtures[number]):
            baseline.static.update(array("I", event.hits))
        return baseline

    def _relative(self, path: str) -> str:
        return path.removeprefix(f"{self._lab.workspace.root}/")

    def _explain(self, trial: Trial) -> Exception:
        collected = next((e for e in trial.events if isinstance(e, wire.Collected)), None)
        output = self._output()
        if trial.exit_code == _PYTEST_USAGE and not trial.failure and "conftest" not in output:
            return UsageError(f"pytest refused its arguments:\n{self._evidence(trial)}")
        if trial.exit_code in (0, _PYTEST_NO_TESTS) and not trial.started:
            dropped = collected.deselected if collected else 0
            cause = f"all {dropped} were deselected" if dropped else "pytest found or ran none"
            return NoEvidenceError(
                f"no tests were selected: {cause}. Check the arguments after `--`, and `addopts` "
                "and `testpaths` in the project's pytest settings."
            )
        return NoEvidenceError(
            f"the suite is red with no mutant, so a failure would prove nothing:\n"
            f"{self._evidence(trial)}\nMake it pass, or deselect these tests after `--`. The suite "
            "runs in a copy of the current folder, in one process."
        )

    def _evidence(self, trial: Trial) -> str:
        lines = [f"{e.node}: {e.message}" for e in trial.events if isinstance(e, wire.Failed)]
        if len(lines) > _SHOWN:
            lines[_SHOWN:] = [f"and {len(lines) - _SHOWN} more"]
        if trial.running:
            lines.append(f"{trial.running[0]}: pytest ended here with status {trial.exit_code}")
        lines = lines or [line for line in self._output().splitlines() if line.strip()][-_SHOWN:]
        workspace = self._lab.workspace
        text = "\n".join(f"  {line}" for line in lines)
        return text.replace(str(workspace.root), str(workspace.project))

    def _output(self) -> str:
        text = self._lab.log.read_text(encoding="utf-8", errors="replace")
        return re.sub(r"\x1b\[[0-9;]*m", "", text)


def _is_green(trial: Trial, call: Survey) -> bool:
    """Only the first part of a suite is sure to hold a test."""
    return trial.passed and (trial.started > 0 or call.part[0] > 0) and not trial.running


def _failed(trial: Trial) -> set[str]:
    return {event.node for event in trial.events if isinstance(event, wire.Failed)}
