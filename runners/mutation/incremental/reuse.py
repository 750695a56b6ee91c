"""Take from the cache the verdicts that still stand, and put new ones in."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from redproof.reports.mutation.model import Result, Verdict
from redproof.runners.guest.wire import function_of
from redproof.runners.mutation.incremental.cache import Cache, Record
from redproof.runners.mutation.incremental.fingerprint import Fingerprint, digest
from redproof.runners.mutation.incremental.grounds import Detour, Grounds
from redproof.runners.mutation.model.calls import Footprint
from redproof.runners.mutation.model.reach import Reach, bits_of
from redproof.runners.mutation.mutants.candidate import Candidate

_LASTING = (Verdict.KILLED, Verdict.TIMEOUT, Verdict.SURVIVED)
_UNWATCHED = "whose tests use a child process or a service"
_CHANGED = (
    "whose code changed",
    "since packages changed",
    "since environment variables changed",
    "since data, settings or helpers changed",
    "whose tests, or code that those may run, changed",
)


class Reuse:
    def __init__(
        self,
        cache: Cache,
        conditions: str,
        reach: Reach,
        grounds: Grounds,
        fingerprint: Fingerprint,
        matrix: bool,
    ) -> None:
        self._cache, self._conditions, self._matrix = cache, conditions, matrix
        self._reach, self._grounds, self._fingerprint = reach, grounds, fingerprint
        self._common = cache.libraries(reach.opened), fingerprint.variables, grounds.surroundings
        self._names = [digest(function_of(t.node), t.key[1])[:16] for t in reach.tests]
        self._by_name = {name: index for index, name in enumerate(self._names)}
        self._by_node = {test.node: index for index, test in enumerate(reach.tests)}
        self._covering: dict[int, tuple[str, ...]] = {}
        self.records = cache.records(conditions)
        self.killers: dict[str, int] = {}
        """Of mutants that are to be judged again."""
        self.passed: dict[str, int] = {}
        """Of survivors that are to be judged again: a bit for each test that has not changed."""
        self._unchanged: dict[str, int] = {}
        self.causes: Counter[str] = Counter()
        """Why they are."""

    def standing(self, candidate: Candidate) -> Result | None:
        reach, site = self._reach, self._reach.site(candidate)
        if not reach.is_covered(site):
            return self._refuse("with no test seen to execute them")
        if not (record := self.records.get(candidate.mutant.id)):
            return self._refuse("with no earlier verdict")
        killers = self._killers_of(record)
        now = self._rests_on(candidate, record.verdict, killers, record.detour)
        changed = [why for why, a, b in zip(_CHANGED, now, record.grounds, strict=True) if a != b]
        if not now[-1] or changed or self._is_unsteady:
            self.killers |= {candidate.mutant.id: killers[0]} if killers else {}
            if not self._is_unsteady and record.besides_tests == self._besides_tests(candidate):
                self.passed[candidate.mutant.id] = self._unchanged_since(record.paths)
            cause = changed[0] if changed else "since a test is flaky, or a file was being edited"
            return self._refuse(cause if now[-1] else _UNWATCHED)
        if site not in self._covering:
            self._covering[site] = self._nodes(sorted({*reach.reaching(site)}))
        tests = self._covering[site], self._nodes(killers)
        is_static = site in reach.outside
        return Result(
            candidate.mutant, record.verdict, record.reason, *tests, is_static, record.route
        )

    def is_stale_kill(self, candidate: Candidate) -> bool:
        record = self.records.get(candidate.mutant.id)
        if not (record and record.verdict.detected):
            return False
        killers = self._killers_of(record)
        return self._rests_on(candidate, record.verdict, killers, record.detour) != record.grounds

    def _killers_of(self, record: Record) -> list[int]:
        return [self._by_name[name] for name in record.killers if name in self._by_name]

    def keep(self, candidate: Candidate, result: Result, footprint: Footprint) -> None:
        if result.verdict in _LASTING:
            killers = [self._by_node[node] for node in result.killed_by]
            detour = self._grounds.detour(footprint, killers)
            grounds = self._rests_on(candidate, result.verdict, killers, detour)
            names = [self._names[killer] for killer in killers]
            record = Record(result.verdict, result.reason, result.route, names, grounds, detour)
            if result.verdict is Verdict.SURVIVED:
                record.besides_tests, record.paths = self._besides_tests(candidate), self._paths
            self._cache.keep(self._conditions, candidate.mutant.id, record)

    def _besides_tests(self, candidate: Candidate) -> str:
        grounds = self._grounds
        return digest(grounds.code(candidate), self._common, grounds.besides_tests(candidate))[:24]

    def _unchanged_since(self, name: str) -> int:
        if name not in self._unchanged:
            old = self._cache.paths(name) - {""}
            paths = enumerate(self._grounds.paths)
            self._unchanged[name] = bits_of(test for test, path in paths if path in old)
        return self._unchanged[name]

    @cached_property
    def _paths(self) -> str:
        return self._cache.keep_paths(self._grounds.paths)

    @cached_property
    def _is_unsteady(self) -> bool:
        return bool(self._reach.flaky or self._fingerprint.changed_file())

    def _refuse(self, cause: str) -> Result | None:
        self.causes[cause] += 1
        return None

    def _nodes(self, tests: Sequence[int]) -> tuple[str, ...]:
        return tuple(self._reach.tests[test].node for test in tests)

    def _rests_on(
        self, candidate: Candidate, verdict: Verdict, killers: list[int], detour: Detour
    ) -> list[str]:
        # A timeout says that no other test kills it, and the matrix says which do.
        deciding = killers if verdict is Verdict.KILLED and not self._matrix else []
        if candidate.must_fail:
            deciding = [test for name in candidate.must_fail for test in self._reach.named(name)]
        tests = self._grounds.tests(candidate, verdict, deciding, detour)
        parts = self._grounds.code(candidate), *self._common, tests and digest(tests, len(killers))
        return [(part or "")[:24] for part in parts]
