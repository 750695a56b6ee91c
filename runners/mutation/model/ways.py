"""The ways to run a test with a mutant, from the fastest to the plainest.

A mutant starts in the first way that can show it. A test moves to the next if it does not pass
there with no mutant.
"""

import re
from collections.abc import Sequence
from enum import IntEnum

from redproof.reports.mutation.model import Route
from redproof.runners.guest import wire
from redproof.runners.mutation.model.reach import Reach
from redproof.runners.mutation.mutants.candidate import Candidate

KNOWN_PYTEST = (7, 4), (9, 2)
"""The first and the last version whose private names we use."""
QUICK_SECONDS = 0.03
"""A kill takes two runs of a test in a reused fork, and one in a new fork."""
FORK_SECONDS = 0.015
IN_ORDER_TESTS, IN_ORDER_SECONDS = 50, 10.0
"""A run that is smaller than both runs every test as the suite does, after the earlier ones."""


class Way(IntEnum):
    REUSED = 0
    FORK = 1
    FORK_AFTER_ITS_FILE = 2
    FORK_AFTER_ALL = 3
    IMPORT = 4
    IMPORT_AFTER_ITS_FILE = 5
    IMPORT_AFTER_ALL = 6
    PLAIN = 7
    PLAIN_AFTER_ALL = 8

    @property
    def swaps(self) -> bool:
        return self < Way.IMPORT

    @property
    def is_alone(self) -> bool:
        """Whether a test has none of those before it for company."""
        return "AFTER" not in self.name

    @property
    def route(self) -> Route:
        return Route.SWAP if self.swaps else Route.IMPORT


def effect_of(candidate: Candidate, reach: Reach) -> int:
    """The mark that says that a swapped mutant acts. A default does when its function is used."""
    node = candidate.default.node if candidate.default else candidate.node
    return reach.mark(candidate.mutant.path, node)


def is_swappable(candidate: Candidate, reach: Reach) -> bool:
    return candidate.is_swappable and effect_of(candidate, reach) not in reach.outside


def first_ways(candidates: Sequence[Candidate], reach: Reach) -> list[Way]:
    version = tuple(map(int, re.findall(r"\d+", reach.pytest_version)[:2]))
    if not KNOWN_PYTEST[0] <= version <= KNOWN_PYTEST[1]:
        return [Way.PLAIN] * len(candidates)
    suite = FORK_SECONDS + sum(test.seconds + test.setup_seconds for test in reach.tests)
    is_small = len(reach.tests) < IN_ORDER_TESTS and suite * len(candidates) < IN_ORDER_SECONDS
    in_order = is_small and not reach.has_costly_fixtures
    return [_first_way(candidate, reach, in_order) for candidate in candidates]


def _first_way(candidate: Candidate, reach: Reach, in_order: bool) -> Way:
    if reach.untouched_until[candidate.mutant.path] == wire.NEW_PROCESS:
        return Way.PLAIN
    if not is_swappable(candidate, reach):
        return Way.IMPORT_AFTER_ALL if in_order else Way.IMPORT
    if in_order:
        return Way.FORK_AFTER_ALL
    mark = effect_of(candidate, reach)
    tests = reach.reaching(mark)
    if mark in reach.in_session or mark in reach.in_child:
        return Way.FORK
    is_slow = all(reach.tests[test].seconds > QUICK_SECONDS for test in tests)
    return Way.FORK if is_slow and not reach.has_costly_fixtures else Way.REUSED
