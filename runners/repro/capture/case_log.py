"""The steps, files and answers of one case, written down as they happen."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from redproof.fixtures.adapters import RefusedError
from redproof.fixtures.provider import Step
from redproof.fixtures.repro.compare import Error
from redproof.fixtures.repro.driver import trouble
from redproof.fixtures.repro.script import Table
from redproof.fixtures.repro.values import KEY, PYTHON, from_bytes
from redproof.fixtures.trial import Latch, Trial
from redproof.injectors.sweep import Point, Sweep
from redproof.injectors.wire import Gate
from redproof.runners.repro.capture.answers import entries
from redproof.runners.repro.capture.endings import Comparison, Observation, matching

MAX_OBSERVATIONS = 40
# Whatever a case says of these, it can only want there to be none.
UNWANTED: Table = {"repeats": 0, "refusal": False, "key_leaks": False}


class Capture(Struct):
    table: Table  # the repro, up to its failing step
    endings: list[Table]  # what that step may be, the likeliest first
    point: str | None = None  # of a sweep, as REDPROOF_POINT names it
    lost: list[str] = []  # what the case did, and no step can say


class CaseLog:
    """It also listens to sweeps, and keeps one point alone: the first that fails."""

    def __init__(self, trial: Trial | None) -> None:
        self._trial = trial
        self.steps: list[Table] = []
        self.files: Table = {}
        self.answers: list[Step | Table] = []
        self.gates: dict[Gate | Latch, str] = {}
        self.tasks: dict[str, str] = {}  # the repro's name for each of the target's ids
        self.comparisons: list[Comparison] = []
        self.lost: list[str] = []
        self.point: Point | None = None  # the one that is being tried
        self.first_request = 0  # the index of that point's
        self._observations: list[Observation] = []  # the latest first
        self._raised: tuple[BaseException, Table] | None = None
        self._failed_at: str | None = None
        self._starts: dict[Sweep, tuple[int, int]] = {}
        self._scripted = len(trial.provider.script) if trial else 0
        self._unscripted = 0

    def did(self, step: Table, error: BaseException | None = None) -> None:
        """A step that raised is the failing one, unless the case goes on from it."""
        self.comparisons.clear()
        if error is not None:
            self._raised = error, step
        if error is None or isinstance(error, RefusedError):
            self.steps.append(step | ({"refused": True} if error and "do" in step else {}))

    def saw(self, step: Table, value: object, *, words: bool = False) -> None:
        earlier = self._observations[:MAX_OBSERVATIONS]
        self._observations = [Observation(step, value, words), *earlier]

    def keep(self, path: Path, name: str) -> str:
        if path.is_file() and not path.is_symlink():
            self.files[name] = from_bytes(path.read_bytes())
        return name

    def read_script(self) -> None:
        """Take in what the case has scripted since the last look."""
        if self._trial is None:
            return
        new = self._trial.provider.script[self._scripted :]
        self._scripted += len(new)
        # Requests that the script had no answer for until now must not take the new ones.
        unscripted = len(self._trial.model.past_the_script.requests)
        if new:
            if times := unscripted - self._unscripted:
                self.answers.append(
                    {"finish": "All done."} | ({"times": times} if times > 1 else {})
                )
            self._unscripted = unscripted
            self.answers += new
        for step in self.answers:
            for plant in step.planted if isinstance(step, Step) else ():
                if isinstance(plant.fault, Gate):
                    self.gates.setdefault(plant.fault, f"held-{len(self.gates) + 1}")

    def began(self, sweep: Sweep) -> None:
        self.read_script()
        self._starts[sweep] = len(self.steps), len(self.answers)

    def trying(self, sweep: Sweep, point: Point) -> None:
        self.read_script()
        steps, answers = self._starts[sweep]
        del self.steps[steps:], self.answers[answers:], self._observations[:], self.comparisons[:]
        self.point = point
        if self._trial:
            self._unscripted = len(self._trial.model.past_the_script.requests)
            self.first_request = len(self._trial.model.requests)

    def failed(self, sweep: Sweep, point: Point, error: BaseException) -> None:
        self._failed_at = f"{sweep.name}:{point.key}"
        raise error

    def capture(self, error: BaseException) -> Capture:
        steps, endings = list(self.steps), self._endings(error)
        if isinstance(error, RefusedError) or any("refused" in ending for ending in endings):
            del steps[-1:]  # the failing step, as it turned out
        table = {"files": self.files, "model": self._entries(), "step": steps}
        table, endings = self._portable([table, endings])
        return Capture(table, endings, self._failed_at, sorted(set(self.lost)))

    def _endings(self, error: BaseException) -> list[Table]:
        if self._raised and self._raised[0] is error:
            step = self._raised[1]
            seen = trouble(error, is_wait=step.get("do") != "ordinary")
            return [step | {"seen": seen} if "do" in step else step]
        latest = self._observations[:1]
        if "DID NOT RAISE" in str(error):
            if self._trial is None:
                return [each.step | {"raises": True} for each in latest]
            return [step | {"refused": True, "seen": "accepted"} for step in self.steps[-1:]]
        for each in latest:
            if each.value == Error(type(error).__name__):
                return [each.ending({"is_not": each.stated(each.value)})]
            if each.value and each.step["expect"] in UNWANTED:
                return [each.ending({"is": UNWANTED[each.step["expect"]]})]
        observations = list(self._observations)
        if self._trial is not None:
            texts = [request.text for request in self._trial.model.requests[self.first_request :]]
            observations.append(Observation({"expect": "requests"}, len(texts)))
            for number, text in reversed(list(enumerate(texts, 1))[-MAX_OBSERVATIONS:]):
                observations.append(Observation({"expect": "request", "number": number}, text))
        return matching(observations, list(self._by_parts()))

    def _by_parts(self) -> Iterator[Comparison]:
        """The comparisons, and for two journals or tuples that differ, the parts that do."""
        for operator, left, right in self.comparisons:
            yield operator, left, right
            pairs: Any = ()
            if isinstance(left, dict) and isinstance(right, dict):
                pairs = ((left.get(task), right.get(task)) for task in self.tasks)
            elif isinstance(left, tuple) and isinstance(right, tuple):
                pairs = zip(left, right, strict=False)
            yield from (("==", a, b) for a, b in pairs if operator == "==" and a != b)

    def _entries(self) -> list[Table]:
        if self._trial is None:
            return []
        by_event = self.point is not None and self.point.where.startswith("before event")
        return [
            entry
            for each in self.answers
            for entry in (
                entries(each, self._trial, self.gates, by_event)
                if isinstance(each, Step)
                else [each]
            )
        ]

    def _portable(self, value: Any, key: str = "") -> Any:
        """Without this run's folders, this machine's Python and the trial's key."""
        if isinstance(value, dict):
            return {name: self._portable(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [self._portable(inner) for inner in value]
        if not isinstance(value, str) or self._trial is None:
            return value
        for gate, name in self.gates.items():
            if isinstance(gate, Latch):
                value = value.replace(gate.command, f"{{gate:{name}}}")
        value = value.replace(shlex.quote(sys.executable), PYTHON)
        return value.replace(self._trial.site.api_key, KEY) if key == "message" else str(value)
