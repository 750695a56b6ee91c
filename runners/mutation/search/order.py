"""Which tests may notice a mutant, likeliest killer first. No process is started here."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import islice

from redproof.runners.guest.wire import function_of
from redproof.runners.mutation.model.reach import Reach
from redproof.runners.mutation.model.ways import effect_of, is_swappable
from redproof.runners.mutation.mutants.candidate import Candidate

_HEAD, _NEARBY = 10, 12
_OVERHEAD, _STALL = 0.0005, 0.02
"""What any test costs, and what one that has hung before is expected to."""
_PRIOR = 0.3


class Order:
    def __init__(self, reach: Reach, text_of: Callable[[str], str]) -> None:
        """`text_of` reads a test file."""
        self._reach, self._tests, self._text_of = reach, reach.tests, cache(text_of)
        self.files: dict[str, list[int]] = defaultdict(list)
        self._novelty: list[float] = []
        alike: Counter[object] = Counter()
        for index, test in enumerate(self._tests):
            # Of parameter sets on the same path, later ones seldom find what the first missed.
            path = function_of(test.node), test.path
            self._novelty.append(1 / (2 + alike[path] ** 0.5 + test.key[1] ** 0.5 / 8))
            alike[path] += 1
            self.files[test.file].append(index)
        self._costs = [_OVERHEAD + test.seconds + test.setup_seconds for test in self._tests]
        self._records: dict[object, dict[int, list[int]]] = defaultdict(dict)
        """For a file, a function or a statement: each test's kills and trials."""
        self._killers: dict[object, dict[int, None]] = defaultdict(dict)
        self._ranked = lru_cache(16)(self._rank)
        self._in_file = lru_cache(4)(self._find_in_file)
        self._words = cache(lambda index: set(_words(function_of(self._tests[index].node))))

    def witnesses(self, candidate: Candidate) -> list[int]:
        """All that execute it. For code that runs at import, those that are likely to use it."""
        path, scope = candidate.mutant.path, candidate.mutant.scope
        reach = self._reach
        mark = effect_of(candidate, reach)
        users = () if is_swappable(candidate, reach) else (candidate.names, candidate.users)
        chances = self._ranked(mark, reach.site(candidate), path, scope, users)
        places = _neighbourhoods(candidate)
        known = (islice(reversed(self._killers[place]), _HEAD) for place in places)
        head = {test for tests in known for test in tests if test in chances}
        head.update(islice(chances, _HEAD))

        def worth(test: int) -> float:
            chance = chances[test]
            for place in places:
                if seen := self._records[place].get(test):
                    chance = (seen[0] + chance) / (seen[1] + 1)
            return -chance / self._costs[test]

        return [*sorted(head, key=worth), *(test for test in chances if test not in head)]

    def learn(self, candidate: Candidate, passed: Sequence[int], killer: int) -> None:
        for place in _neighbourhoods(candidate):
            self._killers[place].pop(killer, None)
            self._killers[place][killer] = None
            for test in (*passed[:_HEAD], killer):
                seen = self._records[place].setdefault(test, [0, 0])
                seen[0] += test == killer
                seen[1] += 1

    def note_stall(self, test: int) -> None:
        self._costs[test] = max(self._costs[test], _STALL)

    def _rank(
        self,
        mark: int,
        site: int,
        path: str,
        scope: str,
        users: tuple[()] | tuple[tuple[str, ...], tuple[int, ...]],
    ) -> dict[int, float]:
        """Each test's chance of a kill, in the order of that chance for each second spent."""
        reach = self._reach
        # A test that executes a default imports its file anew, as in a child.
        weights = dict.fromkeys((*reach.reaching(mark), *reach.reaching(site)), 1.0)
        if users:
            weights = self._at_import(site, path, *users) | weights
        own, specialists = set(_words(scope)), self._specialists(mark)
        chances = {
            test: weight * _PRIOR * (1 + len(own & self._words(test))) * self._novelty[test]
            + specialists.get(test, 0)
            for test, weight in weights.items()
        }
        ranked = sorted(chances, key=lambda test: -chances[test] / self._costs[test])
        # Tests that share a fixture go together, so that it is not set up again and again.
        apart = [test for test in ranked[_HEAD:] if self._tests[test].setup_seconds < _OVERHEAD]
        together = sorted(set(ranked[_HEAD:]).difference(apart))
        return {test: chances[test] for test in (*ranked[:_HEAD], *apart, *together)}

    def _at_import(
        self, site: int, path: str, names: tuple[str, ...], users: tuple[int, ...]
    ) -> dict[int, float]:
        """A test may use what the code made at import, and never execute that code itself."""
        reach = self._reach
        files = set(reach.outside.get(site, ()))
        weights = {test: 0.05 for file in files for test in self.files.get(file, ())}
        if names or files or not reach.reaching(site):
            weights |= dict.fromkeys(self._in_file(path), 0.1)
        for file, tests in self.files.items():
            if any(name in self._text_of(file) for name in names):
                weights |= {test: 0.2 + weights.get(test, 0) for test in tests}
        marks = (reach.mark(path, user) for user in users)
        return weights | {test: 1.0 for mark in marks for test in reach.reaching(mark)}

    def _find_in_file(self, path: str) -> set[int]:
        first, marks = self._reach.files[path]
        return {test for n in range(len(marks)) for test in self._reach.reaching(first + n)}

    def _specialists(self, mark: int) -> dict[int, float]:
        """Of tests that all pass a site, the few that take a rare branch after it are about it."""
        found: dict[int, float] = {}
        crowd = len(self._reach.reaching(mark))
        later = filter(None, map(self._reach.reaching, range(mark + 1, mark + 5 * _NEARBY)))
        for distance, tests in enumerate(islice(later, _NEARBY)):
            for test in tests if 2 * len(tests) <= crowd else ():
                found[test] = max(found.get(test, 0), 1 / len(tests) / (1 + distance / 4))
        return found


def _neighbourhoods(candidate: Candidate) -> Iterable[object]:
    """From the widest to the narrowest."""
    mutant = candidate.mutant
    return mutant.path, (mutant.path, mutant.scope), (mutant.path, candidate.statement)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]*[a-z]+", name) if word != "test"]
