"""The rulings so far, and the results that they make with what reach says."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from redproof.reports.mutation.model import Result, Verdict
from redproof.runners.guest.wire import Place
from redproof.runners.mutation.model.calls import Footprint, Job, Ruling
from redproof.runners.mutation.model.reach import Reach
from redproof.runners.mutation.model.ways import effect_of, is_swappable
from redproof.runners.mutation.mutants.candidate import Candidate

_PENDING = Ruling(Verdict.PENDING)


class Results:
    def __init__(
        self, reach: Reach, candidates: Sequence[Candidate], keep: Callable[[Result, bool], None]
    ) -> None:
        self._reach, self._candidates, self._keep = reach, candidates, keep
        self.flaky = frozenset(reach.flaky)
        self._rulings: dict[str, tuple[Job, Ruling]] = {}
        self._unaudited: dict[str, tuple[Job, Ruling]] = {}
        self._killed_by: dict[int | None, list[str]] = defaultdict(list)
        self._doubts: set[tuple[str, int]] = set()
        self._names: dict[int, tuple[str, ...]] = {}
        self._kept: tuple[Place, ...] = ()
        self.update(candidates)

    def update(self, candidates: Iterable[Candidate]) -> None:
        """Nothing is called never covered before the run is over."""
        self._names.clear()
        for candidate in candidates:
            self._keep(self._result(candidate, _PENDING), False)

    def is_tried(self, candidate: Candidate) -> bool:
        return bool(candidate.must_fail) or self._reach.is_covered(self._reach.site(candidate))

    def rule(self, job: Job, ruling: Ruling) -> None:
        id = job.candidate.mutant.id
        self._rulings[id] = job, ruling
        for test in ruling.killers:
            self._killed_by[test].append(id)
        if ruling.reused:
            self._unaudited[id] = job, ruling
        self._keep(self._result(job.candidate, ruling), not ruling.reused)

    @property
    def has_unaudited(self) -> bool:
        return bool(self._unaudited)

    def take_unaudited(self) -> list[tuple[Job, Ruling]]:
        kills, self._unaudited = list(self._unaudited.values()), {}
        return kills

    def stands(self, job: Job) -> bool:
        """Whether it has a ruling that has not been withdrawn."""
        return job.candidate.mutant.id in self._rulings

    def pass_audit(
        self, kills: Iterable[tuple[Job, Ruling]], stale: Iterable[Job], kept: Iterable[Place]
    ) -> None:
        self._kept = tuple({*self._kept, *kept})
        for job in stale:
            self._withdraw(job.candidate.mutant.id)
        for job, ruling in kills:
            if self.stands(job):
                self._keep(self._result(job.candidate, ruling), True)

    def note_flaky(self, job: Job, test: int) -> bool:
        """False if this mutant was tried with that known, so that trying again is no help."""
        doubt = job.candidate.mutant.id, test
        is_new = doubt not in self._doubts
        self._doubts.add(doubt)
        self.flaky |= {test}
        return is_new

    def footprint(self, id: str) -> Footprint:
        return replace(self._rulings.get(id, (None, _PENDING))[1].footprint, kept=self._kept)

    def withdraw_kills(self, test: int | None) -> list[Job]:
        ids = dict.fromkeys(self._killed_by.pop(test, ()))
        return [self._withdraw(id) for id in ids if id in self._rulings]

    def close(self) -> None:
        for candidate in self._candidates:
            _, ruling = self._rulings.get(candidate.mutant.id, (None, None))
            if ruling is None:
                verdict = Verdict.PENDING if self.is_tried(candidate) else Verdict.NO_COVERAGE
                self._keep(self._result(candidate, Ruling(verdict)), True)
            elif self.flaky and ruling.verdict is Verdict.SURVIVED:
                self._keep(self._result(candidate, self._unless_flaky(candidate, ruling)), True)

    def _withdraw(self, id: str) -> Job:
        job, _ = self._rulings.pop(id)
        self._unaudited.pop(id, None)
        self._keep(self._result(job.candidate, _PENDING), False)
        return job

    def _unless_flaky(self, candidate: Candidate, ruling: Ruling) -> Ruling:
        reach, flaky = self._reach, self.flaky
        if is_swappable(candidate, reach):
            flaky = flaky.intersection(reach.reaching(effect_of(candidate, reach)))
        if not flaky or candidate.must_fail or not self.is_tried(candidate):
            return ruling
        reason = f"no sound test kills it, and {reach.tests[min(flaky)].node} is flaky"
        return Ruling(Verdict.ERROR, reason, route=ruling.route)

    def _result(self, candidate: Candidate, ruling: Ruling) -> Result:
        reach, site = self._reach, self._reach.site(candidate)
        if ruling.verdict is Verdict.SURVIVED and not self.is_tried(candidate):
            ruling = Ruling(Verdict.NO_COVERAGE, route=ruling.route)
        if site not in self._names:  # one tuple for all the mutants of a site
            self._names[site] = tuple(reach.tests[i].node for i in sorted({*reach.reaching(site)}))
        return Result(
            candidate.mutant,
            ruling.verdict,
            ruling.reason,
            self._names[site],
            tuple(reach.tests[index].node for index in ruling.killers),
            site in reach.outside,
            ruling.route,
        )
