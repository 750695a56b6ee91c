"""Look for quick kills in a fork that is used again and again.

A new fork takes ten times as long over its first test as over the next. A scout is kept for as
long as its tests leave nothing behind. It only ever finds kills, and confirms each by running the
same test again without the mutant. All else is judged in a new fork.
"""

from collections import Counter

from redproof.reports.mutation.model import Route
from redproof.runners.mutation.jobs import Ruling
from redproof.runners.mutation.worker.auditor import Setting
from redproof.runners.mutation.worker.judge import Case, Judge
from redproof.runners.mutation.worker.lab import ORIGINAL, Variant
from redproof.runners.mutation.worker.planner import QUICK_SECONDS
from redproof.runners.mutation.worker.pytest_process import Trial

MAX_TESTS = 4
MAX_STALLS = 2


class Scout:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._fit = {
            index
            for index, test in enumerate(judge.baseline.tests)
            if test.seconds < QUICK_SECONDS
            and not test.exclusive
            and judge.planner.are_free([index])
        }
        self._kills: Counter[int] = Counter()

    def hunt(self, case: Case) -> Ruling | None:
        judge = self._judge
        if case.route is not Route.SWAP or case.job.candidate.must_fail:
            return None
        tests = self._fit.intersection(judge.baseline.reaching(case.job.site)) - judge.auditor.flaky
        passed: list[int] = []
        for index in judge.planner.likeliest_first(case.job, tests)[:MAX_TESTS]:
            trial = self._run(case.variant, index)
            if trial.failure:
                judge.planner.learn(case.job, passed, index)
                return self._confirm(case, index, trial)
            if not (trial.passed or trial.runaway):
                return None
            case.tried.add(index)
            passed += [index] * trial.passed
            if len(case.tried) - len(passed) >= MAX_STALLS:
                break
        return None

    def _confirm(self, case: Case, index: int, trial: Trial) -> Ruling | None:
        control = self._run(ORIGINAL, index) if trial.stayed else None
        if control is None:
            return None
        self._kills[index] += 1
        sound = control.passed and control.stayed
        if sound and self._kills[index] in (1, 16, 256):
            # A spot check that a used fork and a new one agree about this test.
            again = self._judge.auditor.run(Setting(Route.SWAP, (index,)), case.variant)
            sound = again.failure is not None and again.running == trial.running
        if not sound:
            self._fit.discard(index)
            self._judge.auditor.look_into(index)
            return None
        return self._judge.kill(trial, Route.SWAP)

    def _run(self, variant: Variant, index: int) -> Trial:
        return self._judge.lab.run(Route.SWAP, variant, [index], stay=True)
