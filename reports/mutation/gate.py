"""Whether a run passes, and why not."""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from redproof.reports.exits import Exit
from redproof.reports.mutation.model import NAMED, Result, Run, Verdict
from redproof.reports.wording import count

_MISSED = (Verdict.SURVIVED, Verdict.NO_COVERAGE)


@dataclass(frozen=True)
class Judgement:
    exit_code: Exit
    causes: list[str]
    """Why the gate does not hold. Empty if it does."""


def score(run: Run) -> Fraction | None:
    """The percentage of mutants that were detected, of those not waived or pending."""
    judged = [r for r in run.results if r.verdict not in (Verdict.IGNORED, Verdict.PENDING)]
    if run.reach_only or not judged:
        return None
    return Fraction(100 * sum(result.verdict.detected for result in judged), len(judged))


def percent(value: Fraction) -> str:
    """Rounded down, so that it never seems to meet a threshold that it misses."""
    return f"{math.floor(value * 10) / 10:.1f}%"


def is_known(run: Run, result: Result) -> bool:
    """Whether the baseline lists it, with this verdict or a worse one."""
    listed = (run.known or {}).get(result.mutant.id)
    return result.verdict in _MISSED and listed in (result.verdict, Verdict.NO_COVERAGE)


def fails_the_gate(run: Run, result: Result) -> bool:
    """Whether this result alone is enough to fail the run."""
    if result.verdict in _MISSED and result.mutant.id in run.old_debt:
        return False
    if result.mutant.operator == NAMED:
        return result.verdict in (*_MISSED, Verdict.ERROR)
    if result.verdict is Verdict.SURVIVED:
        return run.known is not None and not is_known(run, result)
    return result.verdict in (Verdict.NO_COVERAGE, Verdict.ERROR) and not is_known(run, result)


def improved(run: Run) -> list[Result]:
    """Results that are better than the baseline says, so that it can shrink."""
    known = run.known or {}
    return [
        result
        for result in run.results
        if (listed := known.get(result.mutant.id))
        and result.verdict not in (listed, Verdict.NO_COVERAGE, Verdict.ERROR, Verdict.PENDING)
    ]


def idle_tests(run: Run) -> list[str]:
    """Tests that execute mutants and kill none. Only a run with the matrix knows."""
    judged = [r for r in run.results if r.verdict is not Verdict.PENDING] if run.matrix else []
    reaching = {test for result in judged for test in result.covered_by}
    idle = reaching - {test for result in judged for test in result.killed_by}
    return [test for test in run.suite.tests if test in idle]


def judge(run: Run) -> Judgement:
    failing = Counter(
        NAMED if result.mutant.operator == NAMED else result.verdict
        for result in run.results
        if fails_the_gate(run, result)
    )
    new = "mutant" if run.known is None else "new mutant"
    phrases: dict[str | Verdict, tuple[str, str]] = {
        Verdict.NO_COVERAGE: (new, "never covered"),
        Verdict.SURVIVED: (new, "survived"),
        Verdict.ERROR: ("mutant", "without a verdict"),
        NAMED: ("named mutant", "not caught by the named tests"),
    }
    causes = [
        f"{count(failing[k], noun)} {what}" for k, (noun, what) in phrases.items() if failing[k]
    ]
    causes += run.faults
    if run.interrupted:
        left = count(len(run.having(Verdict.PENDING)), "mutant")
        return Judgement(Exit.INTERRUPTED, [*causes, f"interrupted with {left} to go"])
    reached = score(run)
    # A shard's score is not the run's.
    if (
        run.fail_under
        and reached is not None
        and not run.shard
        and reached < Fraction(run.fail_under)
    ):
        causes.append(f"the score of {percent(reached)} is under {run.fail_under}%")
    return Judgement(Exit.FAILS if causes else Exit.HOLDS, causes)


def tally(run: Run) -> str:
    counts = Counter(result.verdict for result in run.results)
    words = {
        Verdict.KILLED: "killed",
        Verdict.TIMEOUT: "timed out",
        Verdict.SURVIVED: "survived",
        Verdict.PENDING: "covered" if run.reach_only and not run.interrupted else "not judged",
        Verdict.NO_COVERAGE: "never covered",
        Verdict.ERROR: "without a verdict",
        Verdict.IGNORED: "waived",
    }
    always = (Verdict.PENDING,) if run.reach_only else (Verdict.KILLED, Verdict.SURVIVED)
    parts = [
        f"{counts[verdict]} {word}"
        for verdict, word in words.items()
        if counts[verdict] or verdict in (*always, Verdict.NO_COVERAGE)
    ]
    reached = score(run)
    text = f"{count(len(run.results), 'mutant')}: {', '.join(parts)}."
    return text if reached is None else f"{text} Score {percent(reached)}."
