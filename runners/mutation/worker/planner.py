"""Which tests to run for a mutant, and in which order. Pure: no process is started here."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, pairwise

from redproof.runners.mutation.baseline import Baseline
from redproof.runners.mutation.harness.wire import TestKey, function_of
from redproof.runners.mutation.jobs import Job

CAUTION_SECONDS = 3.0
"""Earlier tests that leave state are run first even with no sign of a need, if doing so for every
site costs less than this."""
QUICK_SECONDS = 0.01
GUESSES, GUESSED_TESTS = 3, 60
"""How many trials of likely killers, with how many tests, come before the suite's order."""
GUESS_SHARE, SCOUTED_GUESS_SHARE = 0.6, 0.3
IMPORT_FILES, IMPORT_TESTS = 2, 60
SCOUT_TESTS, SCOUT_SHARE = 4, 0.15
_OVERHEAD, _FORK, _SMALL_FORK = 0.001, 0.04, 0.015
_FIRST_AUDIT = 0.006
"""A test's first kill is audited. This is the share of that cost that one mutant bears."""
_STALL = 0.02
"""What a test that has once hung is expected to cost."""
_PRIOR, _READER = 0.3, 0.05
"""A test's chance to kill, and what is left of it if the test is about the source's text."""


class Planner:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._tests = baseline, baseline.tests
        self._writers = [index for index, test in enumerate(self._tests) if test.writes]
        self._sharing: dict[int, list[int]] = defaultdict(list)
        self._places: dict[object, int] = {}
        self._files: dict[str, list[int]] = defaultdict(list)
        self._novelty: list[float] = []
        alike: Counter[object] = Counter()
        for index, test in enumerate(self._tests):
            # Of parameter sets on the same path, later ones seldom find what the first missed.
            path = function_of(test.node), frozenset(array("I", test.hits))
            self._novelty.append(1 / (2 + alike[path] ** 0.5 + test.key[1] ** 0.5 / 8))
            alike[path] += 1
            self._files[test.file].append(index)
            self._places[test.node] = self._places[function_of(test.node), test.key[1]] = index
            for fixture in test.shares:
                self._sharing[fixture].append(index)
        self._records: dict[object, dict[int, list[int]]] = defaultdict(dict)
        self._killers: set[int] = set()
        self._stallers: set[int] = set()
        # If the tests take less time than starting pytest, the whole suite is the better next try.
        self._is_quick = sum(test.seconds for test in self._tests) < baseline.seconds
        self.alone = cache(self._alone)
        self._specialists = lru_cache(8)(self._find_specialists)
        self._cost = cache(self._measure_cost)
        self._words = cache(lambda index: set(_words(function_of(self._tests[index].node))))

    def place(self, key: TestKey | None) -> int | None:
        if key is None:
            return None
        return self._places.get(key[0], self._places.get((function_of(key[0]), key[1])))

    def first_of(self, file: str) -> int:
        return self._files[file][0]

    def _alone(self, index: int) -> tuple[int, ...]:
        """The test, after what it needs in order to see what it sees in the suite."""
        test = self._tests[index]
        sharers = (other for fixture in test.shares for other in self._sharing[fixture])
        before = sorted({other for other in (*self._writers, *sharers) if other < index})
        seconds = sum(self._tests[other].seconds for other in before)
        if test.dependent or seconds * len(self._baseline.probe_of) < CAUTION_SECONDS:
            return (*before, index)
        return (index,)

    def are_free(self, tests: Iterable[int]) -> bool:
        """Whether these can run in any order."""
        return not any(
            test.writes
            or test.shares
            or test.setup_seconds > max(QUICK_SECONDS, test.seconds)
            or len(self.alone(i)) > 1
            for i in tests
            if (test := self._tests[i])
        )

    def in_suite_order(self, tests: Collection[int]) -> list[int]:
        """With the later tests that share a fixture with them, and all that any of them needs."""
        chosen = set(tests)
        for fixture in {fixture for index in tests for fixture in self._tests[index].shares}:
            users = self._sharing[fixture]
            first = min(index for index in users if index in tests)
            chosen.update(index for index in users if index > first)
        return sorted({needed for index in chosen for needed in self.alone(index)})

    def likeliest_first(self, job: Job, tests: Iterable[int]) -> list[int]:
        """By the chance of a kill for each second spent."""
        records = [self._records[key] for key in _neighbourhoods(job)]
        own = set(_words(job.candidate.mutant.scope))

        specialists = self._specialists(job.site, job.nearby)
        readers = self._baseline.readers.get(job.candidate.mutant.path, ())

        def worth(index: int) -> float:
            chance = _PRIOR * (1 + len(own & self._words(index))) * self._novelty[index]
            chance = (chance + specialists.get(index, 0)) * (_READER if index in readers else 1)
            for record in records:
                if seen := record.get(index):
                    chance = (seen[0] + chance) / (seen[1] + 1)
            extra = _FIRST_AUDIT * (index not in self._killers) + _STALL * (index in self._stallers)
            return -chance / (self._cost(index) + extra)

        return sorted(tests, key=worth)

    def _find_specialists(self, site: int, nearby: tuple[int, ...]) -> dict[int, float]:
        """Of tests that all pass a site, the few that take a rare branch after it are about it."""
        found: dict[int, float] = {}
        crowd = len(self._baseline.reaching(site))
        for distance, other in enumerate(nearby):
            tests = self._baseline.reaching(other)
            for index in tests if 2 * len(tests) <= crowd else ():
                found[index] = max(found.get(index, 0), 1 / len(tests) / (1 + distance / 2))
        return found

    def worth_scouting(self, job: Job, tests: Iterable[int]) -> list[int]:
        """The likeliest of these, for a part of what a new fork would take over all witnesses."""
        witnesses = self._baseline.witnesses(job.site, job.candidate.mutant.path)
        budget = SCOUT_SHARE * (_FORK + sum(self._tests[index].seconds for index in witnesses))
        ranked = self.likeliest_first(job, tests)
        spent = accumulate(self._tests[index].seconds for index in ranked)
        return ranked[: max(SCOUT_TESTS, sum(seconds < budget for seconds in spent))]

    def guesses(
        self, likeliest: Sequence[int], ordered: Sequence[int], scouted: bool
    ) -> list[Sequence[int]]:
        """Trials that are worth making before the `ordered` one, for a part of its cost."""
        tests = [self._tests[index] for index in ordered]
        whole = sum(test.seconds for test in tests) + max(test.setup_seconds for test in tests)
        budget = (SCOUTED_GUESS_SHARE if scouted else GUESS_SHARE) * (_SMALL_FORK + whole)
        together: list[int] = []
        trials: list[Sequence[int]] = []
        for index in likeliest[:GUESSED_TESTS]:
            is_single = len(self.alone(index)) == 1
            is_new_trial = not (is_single and together)
            cost = self._cost(index) + _SMALL_FORK * is_new_trial
            if cost > budget or (is_new_trial and len(trials) == GUESSES):
                continue
            budget -= cost
            if is_new_trial:
                trials.append(together if is_single else self.alone(index))
            if is_single:
                together.append(index)
        return trials

    def writers_among(
        self, tests: Sequence[int], checkpoints: Sequence[bool], left: Collection[int]
    ) -> list[dict[int, int | None]]:
        """Sets of these that may account for what was `left` at some checkpoints, smallest first.

        In each, the last test before a checkpoint maps to that one's place.
        """
        few: dict[int, int | None] = {}
        every: dict[int, int | None] = {}
        ends = (place + 1 for place, is_end in enumerate(checkpoints) if is_end)
        for start, end in pairwise([0, *ends]):
            facts = {index: self._tests[index] for index in tests[start:end]}
            sure = [i for i, test in facts.items() if test.writes or test.dependent or test.shares]
            fillers = [index for index, test in facts.items() if test.writes_alone]
            # Of the tests that would fill the same cache, only the first does.
            for writers, more in ((few, fillers[:1] if end - 1 in left else []), (every, fillers)):
                if chosen := list(filter({*sure, *more}.__contains__, facts)):
                    writers |= dict.fromkeys(chosen) | {chosen[-1]: end - 1}
        costs = [sum(self._tests[index].seconds for index in each) for each in (few, every)]
        return list(filter(None, [few, every] if 4 * costs[0] < costs[1] else [every]))

    def quick_ones_first(self, tests: list[int]) -> list[int]:
        """These in the suite's order, since neighbours need no digest between them."""
        slow = [index for index in tests if self._tests[index].seconds > 2 * QUICK_SECONDS]
        return sorted(set(tests).difference(slow)) + slow

    def guesses_at_import(self, job: Job, flaky: set[int]) -> Iterator[list[int]]:
        """Any test may depend on code that runs at import. Yield likely ones, a file at a time."""
        baseline = self._baseline
        near = {index for site in (job.site, *job.hints) for index in baseline.reaching(site)}
        for key in _neighbourhoods(job)[1:]:
            near.update(index for index, seen in self._records[key].items() if seen[0])
        importers = baseline.importers.get(baseline.probe_of[job.site], ())
        far = {index for file in importers for index in self._files.get(file, ())}
        ranked = self.likeliest_first(job, near - flaky)
        ranked += self.likeliest_first(job, far - near - flaky)
        ranked = ranked or self.likeliest_first(job, set(range(len(self._tests))) - flaky)
        files = [self._tests[index].file for index in ranked]
        # A file whose own import runs the code is the likeliest to break.
        chosen = dict.fromkeys([*files[:1], *(file for file in files if file in importers)])
        for file in list(chosen)[: 1 if self._is_quick else IMPORT_FILES]:
            tests = [i for i, own in zip(ranked, files, strict=True) if own == file][:IMPORT_TESTS]
            if not self.are_free(tests):
                tests = sorted({needed for index in tests for needed in self.alone(index)})
            yield tests

    def learn(self, job: Job, passed: Iterable[int], killer: int) -> None:
        self._killers.add(killer)
        for key in _neighbourhoods(job):
            record = self._records[key]
            for index in (*passed, killer):
                seen = record.setdefault(index, [0, 0])
                seen[0] += index == killer
                seen[1] += 1

    def note_stall(self, index: int) -> None:
        self._stallers.add(index)

    def _measure_cost(self, index: int) -> float:
        tests = [self._tests[needed] for needed in self.alone(index)]
        return _OVERHEAD + sum(test.seconds for test in tests) + tests[-1].setup_seconds


def _neighbourhoods(job: Job) -> tuple[object, ...]:
    """From the widest to the narrowest."""
    mutant = job.candidate.mutant
    return mutant.path, (mutant.path, mutant.scope), (mutant.path, job.candidate.statement)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]*[a-z]+", name) if word != "test"]
