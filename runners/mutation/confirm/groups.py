"""Deal survivors into groups that are written into the source together.

No time is looked at, so every run makes the same groups.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from redproof.reports.mutation.model import Source
from redproof.runners.mutation.model.calls import Job
from redproof.runners.mutation.model.reach import Reach, bits_of
from redproof.runners.mutation.model.ways import effect_of

SPARE_TESTS, SPARE_GROUPS = 400, 12
"""A small suite gets more groups than it needs, up to both of these."""
_NEIGHBOURS = 3


@dataclass
class _Group:
    jobs: list[Job] = field(default_factory=list)
    lines: dict[tuple[str, int], set[int]] = field(default_factory=dict)
    """For each line that is taken, the elements of a long literal that are. 0 is the whole line."""
    scopes: Counter[object] = field(default_factory=Counter)
    tests: int = 0
    """A bit for each test that executes a member."""


def grouped(jobs: Sequence[Job], reach: Reach, sources: Mapping[str, Source]) -> list[list[Job]]:
    """Those go together that make the same tests skip, and that need the whole suite or do not."""
    alike = defaultdict(list)
    for job in jobs:
        alike[job.skips, bool(job.passed)].append(job)
    return [group for some in alike.values() for group in _dealt(some, reach, sources)]


def _dealt(jobs: Sequence[Job], reach: Reach, sources: Mapping[str, Source]) -> list[list[Job]]:
    """At most one mutant on a line. Those that could hide each other go apart, given room.

    A mutant that passes its own tests can be noticed only by another test, as a rule a near one. A
    mutant which that test executes may hide it. So may one in the same function.
    """
    marks = {effect_of(job.candidate, reach) for job in jobs}
    bits = {mark: bits_of(reach.reaching(mark)) for mark in marks}
    tests = {job.candidate.mutant.id: bits[effect_of(job.candidate, reach)] for job in jobs}
    alike = Counter(tests.values())
    places = {job.candidate.mutant.id: _place(job, sources) for job in jobs}
    depth = max(
        Counter(spot for lines, at in places.values() for spot in _spots(lines, at)).values()
    )
    spare = min(SPARE_GROUPS, SPARE_TESTS // len(reach.tests))
    groups = [_Group() for _ in range(max(depth, spare))]

    def hardest_first(job: Job) -> tuple[object, ...]:
        mutant = job.candidate.mutant
        return (
            -len(places[mutant.id][0]),
            alike[tests[mutant.id]],
            mutant.path,
            mutant.start,
            mutant.id,
        )

    for job in sorted(jobs, key=hardest_first):
        mutant = job.candidate.mutant
        own, (lines, element) = tests[mutant.id], places[mutant.id]
        near = 0
        for step in range(1, _NEIGHBOURS + 1):
            near |= (own << step | own >> step) & ~own
        scope = mutant.path, mutant.scope
        if not (free := [group for group in groups if _has_room(group, lines, element)]):
            groups += (free := [_Group()])
        best = min(
            free,
            key=lambda g: ((g.tests & near).bit_count(), g.scopes[scope], len(g.jobs)),
        )
        best.jobs.append(job)
        best.scopes[scope] += 1
        best.tests |= own
        for line in lines:
            best.lines.setdefault(line, set()).add(element)
    return [group.jobs for group in groups if group.jobs]


def _place(job: Job, sources: Mapping[str, Source]) -> tuple[list[tuple[str, int]], int]:
    mutant = job.candidate.mutant
    source = sources[mutant.path]
    lines = range(source.line(mutant.start), source.line(max(mutant.start, mutant.end - 1)) + 1)
    return [(mutant.path, line) for line in lines], job.candidate.element


def _spots(lines: list[tuple[str, int]], element: int) -> list[tuple[object, int]]:
    return [(line, element) for line in lines]


def _has_room(group: _Group, lines: list[tuple[str, int]], element: int) -> bool:
    for line in lines:
        if (taken := group.lines.get(line)) and (not element or 0 in taken or element in taken):
            return False
    return True
