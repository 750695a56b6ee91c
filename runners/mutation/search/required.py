"""Judge a mutant test by test: for a named mutant, and for the full matrix."""

from collections.abc import Sequence
from dataclasses import replace

from redproof.reports.mutation.model import Verdict
from redproof.runners.mutation.model.calls import Answer, Footprint, Job, Redo, Ruling, Unsteady
from redproof.runners.mutation.model.ways import Way
from redproof.runners.mutation.search.search import Search


def rule_named(search: Search, job: Job) -> Answer:
    rulings = []
    for name in job.candidate.must_fail:
        if not isinstance(answer := _rule_on_name(search, job, name), Ruling):
            return answer
        rulings.append(answer)
    if misses := [ruling for ruling in rulings if not ruling.verdict.detected]:
        return replace(misses[0], reason="; ".join(miss.reason for miss in misses))
    return _joined(rulings)


def rule_matrix(search: Search, job: Job) -> Answer:
    """Every witness that kills the mutant."""
    reds = []
    for test in search.order.witnesses(job.candidate):
        answer = search.among(job, [test], only=True)
        if not isinstance(answer, Ruling) or (answer.verdict.detected and not answer.killers):
            return answer
        if answer.killers:
            reds.append(answer)
    reds.sort(key=lambda red: (red.verdict is Verdict.TIMEOUT, red.killers))
    return _joined(reds) if reds else Ruling(Verdict.SURVIVED, route=job.way.route)


def _rule_on_name(search: Search, job: Job, name: str) -> Ruling | Unsteady:
    """A name may stand for several tests, of which one must go red."""
    reach, route = search.reach, job.way.route
    if not (tests := reach.named(name)):
        covered = reach.is_covered(reach.site(job.candidate))
        return Ruling(Verdict.ERROR if covered else Verdict.NO_COVERAGE, f"{name} was not run")
    reaching = set(reach.reaching(reach.site(job.candidate)))
    tests.sort(key=lambda test: test not in reaching)
    # That it stays green is said only of the test as it runs in the suite.
    for way in dict.fromkeys([job.way, Way.PLAIN_AFTER_ALL]):
        answer = search.among(replace(job, way=way), tests, only=True)
        if isinstance(answer, Redo):
            return Ruling(Verdict.ERROR, f"{name} could not be run", route=route)
        if isinstance(answer, Unsteady) or answer.killers:
            return answer
        if answer.verdict.detected:
            return Ruling(Verdict.ERROR, f"{name} was not run: it {answer.reason}", route=route)
    if flaky := search.flaky.intersection(tests):
        return Ruling(Verdict.ERROR, f"{reach.tests[min(flaky)].node} is flaky", route=route)
    return Ruling(Verdict.SURVIVED, f"{name} stayed green", route=route)


def _joined(reds: Sequence[Ruling]) -> Ruling:
    killers = tuple(dict.fromkeys(killer for red in reds for killer in red.killers))
    footprint = Footprint(tuple(call for red in reds for call in red.footprint.calls))
    reused = any(red.reused for red in reds)
    return replace(reds[0], killers=killers, reused=reused, footprint=footprint)
