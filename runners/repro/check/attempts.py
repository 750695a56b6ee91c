"""From what one run of pytest left behind to its colour."""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from msgspec import Struct

from redproof.injectors.process.process import tail
from redproof.reports.repro.check import Attempt, Colour

_IMPORT_ERROR = re.compile(
    r"(?:\b(?:ModuleNotFound|Import)Error: |No module named |: can't open file ')[^\n\\]*"
)


class Event(Struct):
    """A line from the probe."""

    test: str
    phase: str
    outcome: str = ""
    message: str = ""
    cause: str = ""
    printed: str = ""


@dataclass(frozen=True)
class Observed:
    events: Sequence[Event]
    facts: Mapping[str, Set[str]]  # from the hook, by kind
    output: str
    ending: str
    hung: bool

    @property
    def import_errors(self) -> set[str]:
        """Those that a test printed, or of which a child interpreter died."""
        texts = (event.printed for event in self.events)
        return {line for text in texts for line in _IMPORT_ERROR.findall(text)} | set(
            self.facts["died"]
        )


@dataclass(frozen=True)
class Statement:
    """Parts of an error's message by which to know it."""

    failure: str | None = None
    no_verdict: str | None = None


def attempt(observed: Observed, statement: Statement, usual: Set[str]) -> Attempt:
    """`usual` are the import errors that also show when the repro passes."""
    events = [*observed.events, *_unfinished(observed)]
    unusual = sorted(observed.import_errors - usual)
    failures: dict[Colour, dict[str, str]] = {}
    for event in events:
        if event.outcome == "failed":
            colour = _colour(event, statement)
            if unusual and colour is not Colour.IMPORT and _saw_one(event, observed, unusual):
                colour = Colour.IMPORT
            more = [
                line for line in unusual if colour is Colour.IMPORT and line not in event.message
            ]
            why = "\n".join([f"{event.test}: {event.message}".removeprefix(": "), *more[:3]])
            failures.setdefault(colour, {}).setdefault(event.test, why)
    skipped = {event.test: event.message for event in events if event.outcome == "skipped"}
    passed = {e.test for e in events if (e.phase, e.outcome) == ("call", "passed")} - set(skipped)
    for colour in (Colour.RED, Colour.IMPORT, Colour.OTHER, Colour.NOT_RUN):
        if found := failures.get(colour):
            red = frozenset(found if colour is Colour.RED else ())
            why = "\n".join(found.values())
            return Attempt(colour, why, red, frozenset(passed), frozenset(skipped))
    if passed:
        return Attempt(Colour.GREEN, passed=frozenset(passed), skipped=frozenset(skipped))
    if skipped:
        why = "\n".join(f"{test} was skipped: {message}" for test, message in skipped.items())
        return Attempt(Colour.NOT_RUN, why, skipped=frozenset(skipped))
    failed = "while loading conftest" in observed.output or _IMPORT_ERROR.search(observed.output)
    why = f"No test ran: {observed.ending}.{tail(observed.output)}"
    return Attempt(Colour.IMPORT if failed else Colour.NOT_RUN, why)


def _saw_one(event: Event, observed: Observed, unusual: Sequence[str]) -> bool:
    """A child's death cannot be put down to one test, so it counts against all that failed."""
    return any(line in observed.facts["died"] or line in event.printed for line in unusual)


def _colour(event: Event, statement: Statement) -> Colour:
    if event.phase == "collect" or event.cause == "import" or _IMPORT_ERROR.search(event.message):
        return Colour.IMPORT
    if statement.no_verdict and statement.no_verdict in event.message:
        return Colour.NOT_RUN
    if statement.failure is not None:
        return Colour.RED if statement.failure in event.message else Colour.OTHER
    return Colour.RED if event.phase == "call" and not event.cause else Colour.OTHER


def _unfinished(observed: Observed) -> Iterable[Event]:
    """A hang or a crash is a failure of whatever was under way."""
    if not observed.events:
        return []
    last = observed.events[-1]
    if last.phase == "finish":
        before = observed.events[-2:-1]
        if not observed.hung and all(event.phase in ("teardown", "collect") for event in before):
            return []
        last = before[0] if before else last
    following = {("start", ""): "setup", ("setup", "passed"): "call"}
    phase = following.get((last.phase, last.outcome), "teardown")
    return [Event(last.test, phase, "failed", f"it never finished: {observed.ending}")]
