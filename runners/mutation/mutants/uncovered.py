"""`# pragma: no cover` waives the mutants under it that no test executes, and no others."""

from collections.abc import Iterable
from dataclasses import replace

from redproof.reports.mutation.model import Result, Verdict
from redproof.runners.mutation.mutants.candidate import Candidate


def waive_uncovered(results: Iterable[Result], candidates: Iterable[Candidate]) -> list[Result]:
    """For a run's finished results, before the baseline is applied."""
    reasons = {c.mutant.id: c.waiver_if_uncovered for c in candidates if c.waiver_if_uncovered}
    return [
        replace(result, verdict=Verdict.IGNORED, reason=reasons[result.mutant.id])
        if result.verdict is Verdict.NO_COVERAGE and result.mutant.id in reasons
        else result
        for result in results
    ]
