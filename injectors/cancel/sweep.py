"""The cancellation sweep: learn where a task suspends, then cancel it at each place in turn."""

import asyncio
import gc
from dataclasses import dataclass

from redproof.injectors.cancel.attempt import Attempt, Cancelling, Scenario, Suspension
from redproof.injectors.sweep import NeverFiredError, Point, Sweep, SweepReport

__all__ = ["Cancelling", "cancel_sweep"]

_TRIES = 3
_TRIES_IF_STEADY = 10


@dataclass(frozen=True)
class _Cancel(Point):
    suspension: Suspension


def cancel_sweep(
    scenario: Scenario, *, must_raise: bool = True, timeout: float = 10, only: str | None = None
) -> SweepReport:
    """Run `async def scenario(run)` for each point. It sets up, does `await run(coroutine)`, and
    asserts its invariant. Unless `must_raise` is off, the task must end in `CancelledError`."""
    __tracebackhide__ = True
    _refuse_running_loop()

    def attempt(target: Suspension | None) -> Attempt:
        run = Attempt(target, timeout, must_raise)
        run.run(scenario)
        return run

    gc.collect()  # earlier garbage must not be taken for a leak
    first = attempt(None)
    first.leaks.clear()  # what is opened on first use, such as a log, may stay open
    _require_green(first)
    second = attempt(None)
    _require_green(second)

    sweep = Sweep("cancel", only=only)
    # Over a real socket the number of suspensions varies. A line that suspended in both runs must
    # be reached at least once; the rest are tried if they come again.
    steady = {suspension for suspension in {*first.seen} & {*second.seen} if suspension.nth == 1}
    for point in sweep.select(map(_point, dict.fromkeys(second.seen + first.seen))):
        for _ in range(_TRIES_IF_STEADY if point.suspension in steady else _TRIES):
            run = attempt(point.suspension)
            if run.fired or run.error:
                break
        if not (run.fired or run.error or point.suspension in steady):
            sweep.note(f"not tried, as later runs did not suspend there: {point.key}")
            continue
        with sweep.trying(point):
            run.verdict()
            if not run.fired:
                raise NeverFiredError("later runs of the scenario did not suspend there")
    return sweep.finish()


def _point(suspension: Suspension) -> _Cancel:
    place, woken, nth = suspension
    moment = "about to resume from" if woken else "waiting at"
    key = f"{place}:{nth}" + ":woken" * woken
    return _Cancel(key, f"cancelled while {moment} {place} (suspension {nth} there)", suspension)


def _require_green(run: Attempt) -> None:
    __tracebackhide__ = True
    try:
        run.verdict()
    except BaseException as error:
        error.add_note("The scenario fails like this with no cancel, so nothing was swept.")
        raise


def _refuse_running_loop() -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise RuntimeError(
        "cancel_sweep runs its own event loops: call it from a test that is not async"
    )
