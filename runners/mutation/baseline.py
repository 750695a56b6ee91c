"""What the suite does with no mutant: which test reaches which site, and what it leaves."""

from array import array
from dataclasses import dataclass, field

from redproof.runners.mutation.harness import wire


@dataclass
class TestFacts:
    key: wire.TestKey
    seconds: float = 0.0
    setup_seconds: float = 0.0
    """What its shared fixtures cost when it runs alone."""
    hits: bytes = b""
    skipped: bool = False
    writes: bool = False
    """It leaves changed state behind."""
    shares: frozenset[int] = frozenset()
    """The shared fixtures through which it may pass state to other tests."""
    exclusive: bool = False
    """It uses a fixed port, or a file outside the project, so workers must take turns with it."""
    dependent: bool = False
    """It does not do alone what it does in the suite."""
    writes_alone: bool = False
    """It leaves state only if no earlier test has, as when it fills a cache."""
    by_chance: bool = False
    """It draws random values, which may be others in its next run."""

    @property
    def node(self) -> str:
        return self.key[0]

    @property
    def file(self) -> str:
        return self.node.partition("::")[0]


@dataclass
class Baseline:
    collected: wire.Collected
    tests: list[TestFacts]
    seconds: float = 0.0
    """Outside the tests: starting, collecting and ending."""
    memory: int = 0
    probe_of: dict[int, int] = field(default_factory=dict)
    reach: dict[int, "array[int]"] = field(default_factory=dict)
    """For each probe, the tests that fired it, by their place in the suite."""
    reach_alone: dict[int, set[int]] = field(default_factory=dict)
    """Tests that fire it only when no other test has filled a cache for them."""
    static: set[int] = field(default_factory=set)
    """Probes that fired outside any test."""
    importers: dict[int, list[str]] = field(default_factory=dict)
    """For such a probe, the test files whose collection fired it."""
    steps: list[str] = field(default_factory=list)
    """Of collection: a test file is begun, or a target has been imported."""
    first_step: dict[int, int] = field(default_factory=dict)
    """For such a probe, how many steps had been taken when it first fired."""
    readers: dict[str, set[int]] = field(default_factory=dict)
    """For each target, the tests that read its text."""
    read_outside: set[str] = field(default_factory=set)
    blind: set[int] = field(default_factory=set)
    """Tests that fail on probed code, so that their reach is not known."""
    flaky: set[int] = field(default_factory=set)
    outside: set[str] = field(default_factory=set)
    """Files outside the project that the suite reads."""
    modules: list[str] = field(default_factory=list)
    """Libraries that tests import."""

    def reaching(self, site: int) -> list[int]:
        return list(self.reach.get(self.probe_of[site], ()))

    def add_reach(self, site: int, tests: list[int]) -> None:
        if tests:
            self.reach[self.probe_of[site]] = array("I", sorted({*self.reaching(site), *tests}))

    def witnesses(self, site: int, path: str) -> set[int]:
        """The tests that can notice a mutant that does not run at import."""
        return {*self.reaching(site), *self.readers.get(path, ()), *self.blind}

    def is_static(self, site: int) -> bool:
        return self.probe_of[site] in self.static

    def steps_before(self, site: int) -> int:
        return self.first_step.get(self.probe_of[site], len(self.steps))

    def is_covered(self, site: int) -> bool:
        return self.probe_of[site] in self.reach or self.is_static(site)

    def covered_by(self, site: int) -> list[int]:
        if not self.is_covered(site):
            return []
        return sorted({*self.reaching(site), *self.reach_alone.get(self.probe_of[site], ())})

    def named(self, name: str) -> list[int]:
        """The tests that ran and that a node id stands for, be it a function's or a file's."""
        wider = f"{name}[", f"{name}::"
        return [
            index
            for index, test in enumerate(self.tests)
            if not test.skipped and (test.node == name or test.node.startswith(wider))
        ]

    def exposed(self) -> list[int]:
        """The tests that come after another has left them something."""
        found, written, used = [], False, set[int]()
        for index, test in enumerate(self.tests):
            if (written or used & test.shares) and not test.skipped:
                found.append(index)
            written |= test.writes
            used |= test.shares
        return found

    def note_alone(self, index: int, hits: bytes | None, writes: bool) -> None:
        """Take in what a test fired when it ran alone. None if it failed."""
        test = self.tests[index]
        in_suite, alone = set(array("I", test.hits)), set(array("I", hits or b""))
        test.dependent = hits is None or not in_suite <= alone
        test.writes_alone = writes
        for probe in alone - in_suite:
            self.reach_alone.setdefault(probe, set()).add(index)
