"""Look for quick kills in a fork that is used again and again.

A new fork takes ten times as long over its first test as over the next. A scout is kept for as
long as its tests leave nothing behind. It only ever finds kills, and confirms each by running the
same test again without the mutant. All else is judged in a new fork.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from redproof.reports.mutation.model import Route
from redproof.runners.mutation.jobs import Ruling
from redproof.runners.mutation.worker.auditor import Setting
from redproof.runners.mutation.worker.judge import Case, Judge
from redproof.runners.mutation.worker.lab import Variant
from redproof.runners.mutation.worker.planner import QUICK_SECONDS
from redproof.runners.mutation.worker.pytest_process import Trial

MAX_STALLS = 5
FIRST_CONTROLS = 3


class Scout:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._fit = {
            index
            for index, test in enumerate(judge.baseline.tests)
            if test.seconds < QUICK_SECONDS
            and not (test.exclusive or test.writes_alone)
            and judge.planner.are_free([index])
        }
        self._kills: Counter[int] = Counter()
        self._proven: set[int] = set()
        self._doubted: set[int] = set()

    def hunt(self, cases: Sequence[Case]) -> list[Ruling | None]:
        kills = [self._hunt(case) for case in cases]
        # Spot checks come last, since a new fork takes the scout's place.
        for case, kill in zip(cases, kills, strict=True):
            if kill and kill.killers[0] in self._fit:
                self._spot_check(case, kill.killers[0])
        while self._doubted:
            self._judge.auditor.look_into(self._doubted.pop())
        return [kill if kill and kill.killers[0] in self._fit else None for kill in kills]

    def _hunt(self, case: Case) -> Ruling | None:
        judge = self._judge
        if case.route is not Route.SWAP or case.job.candidate.must_fail:
            return None
        tests = self._fit.intersection(judge.baseline.reaching(case.job.site)) - judge.auditor.flaky
        queue = judge.planner.worth_scouting(case.job, tests)
        while queue and len(case.stalled) < MAX_STALLS:
            trial = self._run(case.variant, *queue)
            ran, queue = queue[: trial.started], queue[trial.started :]
            if trial.failure and ran:
                judge.planner.learn(case.job, ran[:-1], ran[-1])
                case.tried.update(ran[:-1])
                if len(ran) > 1 and trial.stayed:  # it must fail with nothing before it
                    trial, ran = self._run(case.variant, ran[-1]), ran[-1:]
                return self._confirm(case, ran[0], trial) if trial.failure else None
            if not (ran and (trial.passed or trial.runaway)):
                break
            case.tried.update(ran)
            if trial.runaway:
                case.stalled.add(ran[-1])
                judge.planner.note_stall(ran[-1])
        return None

    def _confirm(self, case: Case, index: int, trial: Trial) -> Ruling | None:
        if not trial.stayed:
            return None
        # Several in a row at first, or a test that fails every other time would get through.
        repeats = 1 if index in self._proven else FIRST_CONTROLS
        for _ in range(repeats):
            control = self._run(replace(case.variant, swap=None), index)
            if not control.stayed:  # the mutant may have left something, so a new fork must tell
                return None
            if not control.passed:
                self._doubt(index)
                return None
        self._proven.add(index)
        return self._judge.kill(trial, Route.SWAP)

    def _spot_check(self, case: Case, index: int) -> None:
        """That a used fork and a new one agree about this test."""
        self._kills[index] += 1
        if self._kills[index] in (1, 32):
            again = self._judge.auditor.run(Setting(Route.SWAP, (index,)), case.variant)
            if again.failure:
                self._judge.auditor.vouch_for(index)
            else:
                self._doubt(index)

    def _doubt(self, index: int) -> None:
        self._fit.discard(index)
        self._doubted.add(index)

    def _run(self, variant: Variant, *tests: int) -> Trial:
        return self._judge.lab.run(Route.SWAP, variant, tests, stay=True)
