"""Run tests in one of the ways, and remember how they fare there with no mutant."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from redproof.runners.guest import wire
from redproof.runners.mutation.model.calls import Audited
from redproof.runners.mutation.model.ways import QUICK_SECONDS, Way
from redproof.runners.mutation.trials.outcome import Outcome
from redproof.runners.mutation.trials.trials import Files, Trials

FLAKY_RUNS = 6
MAX_REUSE = 3000
"""Tests in one fork. What they leave, such as temporary folders, slows the later ones."""


class Setup(NamedTuple):
    """A way to run tests, and the stop at which the process that forks for it waits."""

    way: Way
    stop: int = wire.TESTS


class Variant(NamedTuple):
    files: Files = {}  # noqa: RUF012
    swap: wire.Swap | None = None
    renew: bool = False


class Patience(Enum):
    """Seconds on top of a multiple of a test's usual time, before it is put aside."""

    AFTER_A_STALL = 0.008, 2
    SHORT = 0.03, 4
    LONG = 0.15, 6
    CONTROL = 1.0, 10
    FULL = None


class Runs:
    def __init__(self, trials: Trials) -> None:
        self.trials, self._reach = trials, trials.reach
        reach = self._reach
        libraries = [*reach.libraries, *reach.late_libraries]
        self._bases = {stop: wire.Advance(stop, libraries) for stop in range(wire.TESTS)}
        self._bases[wire.TESTS] = wire.Advance(wire.TESTS, list(reach.late_libraries))
        self.passes: Counter[int] = Counter()
        """How many controls each test has passed."""
        self.sound: set[tuple[Setup, tuple[int, ...]]] = set()
        """Runs that have passed their control."""
        self._examined: set[tuple[Setup, tuple[int, ...]]] = set()
        self._cold: dict[int, float] = defaultdict(float)
        """How much longer than usual a test has taken as the first in its process."""
        self._warm: set[int] = set()
        """The tests that the reused fork has run."""
        self._reused_for = 0

    def run(
        self,
        setup: Setup,
        variant: Variant,
        tests: Sequence[int],
        patience: Patience,
        excused: frozenset[int] = frozenset(),
    ) -> Outcome:
        trials, stay = self.trials, setup.way is Way.REUSED
        if setup.way >= Way.PLAIN:
            return trials.plain(variant.files, wire.Run(tests, plain=True, excused=excused))
        if not (stay and trials.is_reused):
            self._warm, self._reused_for = set(), 0
        order = wire.Run(
            tests,
            stay=stay,
            swap=tuple(variant.swap) if variant.swap and setup.way.swaps else None,
            renew=variant.renew,
            repeat=bool(variant.files) and self._repeats(setup, tests[0]),
            excused=excused,
        )

        def allowed(index: int) -> float:
            assert patience.value
            extra, factor = patience.value
            test = self._reach.tests[index]
            if index not in self._warm:
                extra += factor * (self._cold[setup.stop] + self._reach.session_seconds) / 2
            return float(extra + factor * (test.seconds + test.setup_seconds))

        limit = allowed if patience.value else None
        outcome = trials.short(self._bases[setup.stop], variant.files, order, limit)
        if stay:
            self._warm.update(tests[: outcome.begun])
            self._reused_for += outcome.begun
        return outcome

    def control(
        self,
        setup: Setup,
        tests: Sequence[int],
        renew: bool = False,
        excused: frozenset[int] = frozenset(),
    ) -> bool:
        """Whether the same tests pass with no mutant."""
        # A test that needs a thread which the fork lacks would hang.
        patience = Patience.CONTROL if setup.way.swaps else Patience.FULL
        if not (outcome := self.run(setup, Variant(renew=renew), tests, patience, excused)).passed:
            return False
        if len(tests) == 1:
            usual = self._reach.tests[tests[0]].seconds + self._reach.session_seconds
            self._cold[setup.stop] = max(self._cold[setup.stop], outcome.seconds - 2 * usual)
        if tests[-1] not in excused:
            self.passes[tests[-1]] += 1
            self.sound.add((setup, tuple(tests)))
        return True

    def is_flaky(self, setup: Setup, tests: Sequence[int]) -> bool:
        """For a test that has failed once and then passed, with the same mutant."""
        if (setup, tuple(tests)) in self._examined:
            return False
        self._examined.add((setup, tuple(tests)))
        return len({self.control(setup, tests) for _ in range(FLAKY_RUNS)}) > 1

    def rest(self) -> None:
        """Between two mutants."""
        if self._reused_for > MAX_REUSE * (10 if self._reach.has_costly_fixtures else 1):
            self.trials.end_reuse()

    def audit(self, tests: list[int]) -> Audited:
        """Run each test twice in a new fork, to learn what a reused one may have misjudged.

        A function that a test calls less often the second time has a result that is kept. A line
        that it runs alone, and that the suite has not run by then, shows that it misses some state.
        """
        start, steady = len(f"{self.trials.copy.root}/"), set()
        kept, missed = dict[wire.Place, Way](), dict[wire.Place, Way]()
        once: set[wire.Place] = set()
        while tests:
            outcome = self.trials.short(self._bases[wire.TESTS], {}, wire.Run(tests, audit=True))
            traced = [event for event in outcome.events if isinstance(event, wire.Traced)]
            for event in traced:
                if event.passed:
                    steady.add(event.test)
                    kept |= {(path[start:], line): Way.FORK for path, line in event.uneven}
                    once |= {(path[start:], line) for path, line in event.once}
                for path, line in event.lines:
                    if not self._reach.has_run(path[start:], line, event.test):
                        missed[path[start:], line] = Way.FORK_AFTER_ALL
            tests = tests[max(1, len(traced)) :]
        return Audited(kept | missed, steady, once)

    def _repeats(self, setup: Setup, first: int) -> bool:
        """A failure is repeated, in case the test is flaky or an earlier mutant left something."""
        is_slow = self._reach.tests[first].seconds > QUICK_SECONDS
        is_new_fork = setup.way.is_alone and setup.way is not Way.REUSED
        return not (is_new_fork and is_slow and self.passes[first])
