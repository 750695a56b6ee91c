"""Judge a mutant test by test: for a named mutant, and for the full matrix."""

from collections.abc import Sequence
from dataclasses import replace

from redproof.reports.mutation.model import Verdict
from redproof.runners.mutation.jobs import Ruling
from redproof.runners.mutation.worker.auditor import Setting
from redproof.runners.mutation.worker.judge import Case, Judge


def rule_named(judge: Judge, case: Case) -> Ruling:
    job, tests = case.job, judge.baseline.tests
    reds: list[Ruling] = []
    missing, green = [], []
    for name in job.candidate.must_fail:
        chosen = [
            index
            for index, test in enumerate(tests)
            if not test.skipped
            and (test.node == name or test.node.startswith((f"{name}[", f"{name}::")))
        ]
        ranked = judge.planner.likeliest_first(job, chosen)
        found = (ruling for index in ranked if (ruling := _goes_red(judge, case, index)))
        if not chosen:
            missing.append(name)
        elif red := next(found, None):
            reds.append(red)
        elif doubted := judge.auditor.flaky.intersection(chosen):
            return Ruling(Verdict.ERROR, f"{tests[min(doubted)].node} is flaky", route=case.route)
        else:
            green.append(name)
    if broken := next((red for red in reds if not red.killers), None):
        return replace(
            broken, verdict=Verdict.SURVIVED, reason=f"no named test ran: it {broken.reason}"
        )
    reasons = [f"{name} was not run" for name in missing] + [
        f"{name} stayed green" for name in green
    ]
    if reasons:
        verdict = Verdict.SURVIVED if green else Verdict.NO_COVERAGE
        return Ruling(verdict, "; ".join(reasons), route=case.route)
    return _joined(reds)


def rule_matrix(judge: Judge, case: Case) -> Ruling:
    """The usual verdict, with every reaching test that kills the mutant."""
    ruling = judge.rule(case)
    if not ruling.killers:
        return ruling
    others = (
        set(judge.baseline.covered_by(case.job.site)) - set(ruling.killers) - judge.auditor.flaky
    )
    found = (_goes_red(judge, case, index) for index in sorted(others))
    return _joined([ruling, *(red for red in found if red and red.killers)])


def _goes_red(judge: Judge, case: Case, index: int) -> Ruling | None:
    """After the tests that it needs; or after all before it, if it still cannot pass."""
    for tests in (judge.planner.alone(index), tuple(range(index + 1))):
        setting = Setting(case.route, tests, only_last=True)
        if not judge.auditor.is_unusable(setting):
            trial = judge.run(case, setting)
            setting = replace(setting, route=case.route)
            if trial.passed or trial.refusal or trial.lost:
                return None
            ruling = judge.uphold(case, setting, trial)
            if not judge.auditor.is_unusable(setting):
                return ruling if ruling and ruling.killers in ((), (index,)) else None
    return None


def _joined(reds: Sequence[Ruling]) -> Ruling:
    killers = tuple(dict.fromkeys(killer for red in reds for killer in red.killers))
    return replace(reds[0], killers=killers)
