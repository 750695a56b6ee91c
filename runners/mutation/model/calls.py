"""What the controller asks of a worker, and what comes back. Tests are named by their index."""

from dataclasses import dataclass, field

from redproof.reports.mutation.model import Route, Source, Verdict
from redproof.runners.checkout.interpreter import Interpreter
from redproof.runners.guest import wire
from redproof.runners.mutation.model.reach import Reach
from redproof.runners.mutation.model.ways import Way
from redproof.runners.mutation.mutants.candidate import Candidate
from redproof.runners.mutation.mutants.places import Carrier


@dataclass(frozen=True)
class Job:
    candidate: Candidate
    way: Way
    """The fastest way that may be right for it."""
    killer: int | None = None
    """A test that killed it in an earlier run."""
    passed: int = 0
    """A bit for each test that passed with it in an earlier run, and has not changed since."""
    skips: frozenset[int] = frozenset()
    """Of a survivor: the tests that are skipped because of it."""


@dataclass(frozen=True)
class Footprint:
    """The functions that ran while a test failed on a mutant."""

    calls: tuple[wire.Place, ...] = ()
    is_whole: bool = False
    """Nothing else ran with the mutant: no import, no shared fixture and no earlier test."""
    kept: tuple[wire.Place, ...] = ()
    """Code whose result the test may have used without running it, as the audit has found."""


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str = ""
    killers: tuple[int, ...] = ()
    route: Route = Route.NOT_RUN
    reused: bool = False
    """It comes from a fork that had run the original code, and so awaits the audit."""
    skips: frozenset[int] = frozenset()
    footprint: Footprint = Footprint()


@dataclass(frozen=True)
class Redo:
    """The mutant needs a slower way. With None, that is plain pytest on it alone."""

    way: Way | None


@dataclass(frozen=True)
class Unsteady:
    """A test that has passed with no mutant has now failed with none. None if it was no test."""

    test: int | None


Answer = Ruling | Redo | Unsteady


@dataclass(frozen=True)
class Audited:
    places: dict[wire.Place, Way]
    """Where a reused fork may misjudge a mutant, each with the way that will not."""
    steady: set[int]
    """The tests that passed twice in a row. The kills of any other do not stand."""
    once: set[wire.Place]
    """Lines that run only the first time, as those that fill a cache. A reused fork skips them."""


@dataclass(frozen=True)
class Split:
    """What is left of a red group."""

    parts: list[list[Job]]
    answers: list[tuple[Job, Answer]] = field(default_factory=list)


@dataclass(frozen=True)
class Progress:
    """Sent while a call is under way."""

    tests: int
    total: int


@dataclass(frozen=True)
class Open:
    """Copy the project. The worker first sends the path of its temporary folder."""

    project: str
    number: int = 0
    workers: int = 1
    run: str = ""
    instead: dict[str, str | None] = field(default_factory=dict)
    """By a real path, the file to copy in its place, or None to leave it out."""


@dataclass(frozen=True)
class Load:
    sources: dict[str, Source]
    pytest_args: list[str]
    python: Interpreter | str | None
    """On another host it is yet to be found."""


@dataclass(frozen=True)
class FirstPass:
    part: tuple[int, int]


@dataclass(frozen=True)
class Brief:
    reach: Reach


@dataclass(frozen=True)
class SecondLook:
    sites: dict[int, tuple[str, Carrier]]
    """By their marks, each with its file."""
    part: tuple[int, int]


@dataclass(frozen=True)
class Search:
    """The answers may be for the first few jobs only."""

    jobs: list[Job]
    flaky: frozenset[int]
    matrix: bool = False


@dataclass(frozen=True)
class Audit:
    tests: list[int]


@dataclass(frozen=True)
class Confirm:
    jobs: list[Job]
    flaky: frozenset[int]


@dataclass(frozen=True)
class Alone:
    jobs: list[Job]
    flaky: frozenset[int]


Call = Open | Load | FirstPass | Brief | SecondLook | Search | Audit | Confirm | Alone
