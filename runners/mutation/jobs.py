"""What the controller and a worker say to each other."""

from dataclasses import dataclass, field

from redproof.reports.mutation.model import Route, Source, Verdict
from redproof.runners.mutation.baseline import Baseline, TestFacts
from redproof.runners.mutation.harness.wire import WHOLE, Part
from redproof.runners.mutation.mutants.candidate import Candidate, Comparison


@dataclass(frozen=True)
class Stage:
    """Where in collection a fresh import is forked: after so many steps, for one file."""

    steps: int
    file: str


@dataclass(frozen=True)
class Job:
    candidate: Candidate
    site: int
    hints: tuple[int, ...] = ()
    """For code that runs at import: sites whose tests are likely to notice it."""
    nearby: tuple[int, ...] = ()
    """Sites of the statements that follow it in its function, the nearest first."""
    stage: Stage | None = None
    compared_at: int | None = None
    """Where a comparison runs, if `site` stands only for its giving another answer."""

    @property
    def exposure(self) -> int:
        """The site whose tests could all notice the mutant, if their values are not steady."""
        return self.site if self.compared_at is None else self.compared_at


@dataclass(frozen=True)
class Open:
    """Copy the project. The answer is the worker's temporary folder."""

    project: str


@dataclass(frozen=True)
class Load:
    sources: dict[str, Source]
    sites: dict[str, dict[int, int]]
    """For each file, the site at each numbered node."""
    pytest_args: list[str]
    defaults: tuple[tuple[str, str, int], ...] = ()
    """A file, a function in it, and the site that stands for any use of its defaults."""
    compared: dict[str, dict[int, Comparison]] = field(default_factory=dict)
    """For each file, the sites that stand for a mutated comparison giving another answer."""


@dataclass(frozen=True)
class Survey:
    """Run the suite with probes. The answer is a Baseline."""

    with_state: bool
    part: Part = WHOLE


@dataclass(frozen=True)
class CollectAhead:
    """Start collecting the tests, while another worker takes the baseline. The answer is True."""


@dataclass(frozen=True)
class Brief:
    baseline: Baseline


@dataclass(frozen=True)
class RunAlone:
    """Run each test on its own, with probes. The answers are Alones."""

    tests: list[int]


@dataclass(frozen=True)
class Alone:
    hits: bytes | None = None
    """The probes that it fired, if it passed."""
    writes: bool = True


@dataclass(frozen=True)
class Revise:
    """The tests of which running them alone has taught more. It comes before any Judge."""

    tests: dict[int, TestFacts]


@dataclass(frozen=True)
class Judge:
    """The answers are Rulings."""

    jobs: list[Job]
    flaky: frozenset[int]
    matrix: bool = False


@dataclass(frozen=True)
class Waiting:
    """The next mutant blocks and needs no core. The worker leaves the rest of its jobs undone."""


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str = ""
    killers: tuple[int, ...] = ()
    route: Route = Route.NOT_RUN
    flaky: frozenset[int] = field(default_factory=frozenset)
    """All tests that this worker knows to be flaky."""
    note: str = ""


Call = Open | Load | Survey | CollectAhead | Brief | RunAlone | Revise | Judge
