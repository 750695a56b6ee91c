"""What every sweep shares: try each point, name those that fail, and say how to replay one."""

import inspect
import os
import shlex
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

from redproof.reports.exits import Exit
from redproof.reports.sweep import Failure, Point, SweepReport

__all__ = ["NeverFiredError", "Point", "Sweep", "SweepError", "SweepReport", "sweep"]

REPLAY_VARIABLE = "REDPROOF_POINT"

P = TypeVar("P", bound=Point)


class SweepError(AssertionError):
    """A point failed, a fault never fired, or there were no points."""

    def __init__(self, report: SweepReport) -> None:
        super().__init__(report)
        self.report = report


class NeverFiredError(AssertionError):
    """Raised by an attempt whose fault did not happen, so that the point proved nothing."""


class CheckError(AssertionError):
    """A failure whose message says it all, with no use for a source line."""


class SweepListener(Protocol):
    def began(self, sweep: "Sweep") -> None: ...

    def trying(self, sweep: "Sweep", point: Point) -> None: ...

    def failed(self, sweep: "Sweep", point: Point, error: BaseException) -> None:
        """It may raise, to end the sweep there."""


LISTENERS: ContextVar[tuple[SweepListener, ...]] = ContextVar("listeners", default=())


class Sweep:
    """The bookkeeping of one sweep, for a loop that `sweep` cannot run, such as one that awaits.

    Pass the points through `select`, try each inside `trying`, then call `finish`.
    """

    def __init__(
        self, name: str, *, only: str | None = None, replay: Callable[[Point], str] | None = None
    ) -> None:
        self.name = name
        self._only = only
        self._replay = replay or self._replay_test
        self._tried: list[Point] = []
        self._failures: list[Failure] = []
        self._missed: list[Failure] = []
        self._notes: list[str] = []
        self._first_error: BaseException | None = None
        self._listeners = LISTENERS.get()
        for listener in self._listeners:
            listener.began(self)

    def select(self, points: Iterable[P]) -> list[P]:
        """All the points, or the one that `only` or the environment asks to replay."""
        points = list(points)
        if self._only is not None:
            chosen = [point for point in points if point.key == self._only]
            if not chosen:
                self.note(f"none of the {len(points)} points has the key {self._only!r}")
            return chosen
        # The variable reaches every sweep of a test. Those that lack the point run in full.
        wanted = os.environ.get(REPLAY_VARIABLE)
        return [point for point in points if f"{self.name}:{point.key}" == wanted] or points

    @contextmanager
    def trying(self, point: Point) -> Iterator[None]:
        """Count the point, and record what the block raises as its failure."""
        self._tried.append(point)
        for listener in self._listeners:
            listener.trying(self, point)
        try:
            yield
        except NeverFiredError as error:
            self._missed.append(Failure(point, str(error), self._replay(point)))
        except failure_types() as error:
            self._first_error = self._first_error or error
            self._failures.append(Failure(point, explain(error), self._replay(point)))
            for listener in self._listeners:
                listener.failed(self, point, error)

    def note(self, text: str) -> None:
        """Add a line to the report, once."""
        if text not in self._notes:
            self._notes.append(text)

    def finish(self, *, unseen: Iterable[str] = ()) -> SweepReport:
        """Return the report if every point held, and raise `SweepError` if not."""
        __tracebackhide__ = True
        report = SweepReport(
            self.name,
            tuple(self._tried),
            tuple(self._failures),
            tuple(self._missed),
            tuple(self._notes),
            tuple(unseen),
        )
        if report.exit_code is not Exit.HOLDS:
            raise SweepError(report) from self._first_error
        return report

    def _replay_test(self, point: Point) -> str:
        setting = f"{REPLAY_VARIABLE}={shlex.quote(f'{self.name}:{point.key}')}"
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
        return f"{setting} {shlex.join(['pytest', test] if test else sys.orig_argv)}"


def sweep(
    name: str, points: Iterable[P], attempt: Callable[[P], object], *, only: str | None = None
) -> SweepReport:
    """Call `attempt` with each point. It fails the point by raising or by returning False."""
    __tracebackhide__ = True
    run = Sweep(name, only=only)
    for point in run.select(points):
        with run.trying(point):
            judge(attempt(point))
    return run.finish()


def judge(result: object) -> None:
    """Refuse the results of a check that would otherwise pass without having held."""
    if inspect.iscoroutine(result):
        result.close()
        raise CheckError("the check is async and never ran: wrap it in asyncio.run")
    if result is False:
        raise CheckError("the check returned False")


def failure_types() -> tuple[type[BaseException], ...]:
    """What a check may raise to fail. Some are no `Exception`; a skip or Ctrl-C is not one."""
    types: list[type[BaseException]] = [Exception, BaseExceptionGroup, SystemExit]
    # Neither can have been raised unless it is loaded, and the command line loads neither.
    if pytest := sys.modules.get("pytest"):
        types.append(pytest.fail.Exception)
    if asyncio := sys.modules.get("asyncio"):
        types.append(asyncio.CancelledError)
    return tuple(types)


def explain(error: BaseException) -> str:
    if isinstance(error, CheckError):
        return str(error)
    frames = [
        f"\nat {frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith(("_pytest.", "contextlib"))
    ]
    return "".join(traceback.format_exception_only(error)).strip() + "".join(frames[-1:])
