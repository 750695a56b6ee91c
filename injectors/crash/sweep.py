"""The crash sweep: record a run, try a fault at each of its operations, and check the folder."""

import contextlib
import errno
from collections.abc import Callable, Iterator, Mapping, Sequence

from redproof.injectors.crash import points
from redproof.injectors.crash.power_loss import WINDOW
from redproof.injectors.crash.runs import unsupported
from redproof.injectors.crash.states import State, states
from redproof.injectors.crash.swept_copy import Check, SweptCopy
from redproof.injectors.process.process import Command, StrPath, words
from redproof.injectors.sweep import (
    Point,
    Sweep,
    SweepReport,
)
from redproof.reports.exits import NoEvidenceError


def crash_sweep(
    command: Command,
    check: Check,
    *,
    folder: StrPath,
    errors: Sequence[int] = (),
    power_loss: bool = False,
    rerun: bool = True,
    env: Mapping[str, str] | None = None,
    timeout: float = 60,
    allow_unseen: bool = False,
    keep: StrPath | None = None,
    only: str | None = None,
    replay: Callable[[Point], str] | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> SweepReport:
    """Kill `command` at each operation on a copy of `folder`, and run `check` on what is left.

    `check` is a function or a shell command. With `errors`, each operation fails with each errno
    instead. `power_loss` adds the states in which unsynced changes are lost. Without `rerun`, the
    states after a kill are built from one recorded run. `keep` is where failing states are saved.
    """
    __tracebackhide__ = True
    if reason := unsupported():
        raise NoEvidenceError(reason)
    if unknown := [error for error in errors if error not in errno.errorcode]:
        raise ValueError(f"errors are numbers from the errno module, not {unknown[0]!r}")
    sweep = Sweep("crash", only=only, replay=replay)
    with _explaining_os_errors(), contextlib.ExitStack() as cleanup:
        swept = SweptCopy(words(command), check, folder, env or {}, timeout, keep, cleanup)
        # Names that differ between two runs, such as temporary ones, cannot identify a point.
        trace, unseen = swept.trace(sweep)
        steady = trace.names() & swept.trace(sweep)[0].names()
        found: list[points.FaultPoint | State] = []
        if points.changes_anything(trace):
            swept.check_unharmed(trace)
            if rerun or errors:
                found += points.faults(trace, steady, list(dict.fromkeys(errors)))
            if power_loss or not found:
                built = states(trace, steady, power_loss=power_loss, told=trace.printed)
                found += ([] if found else built.kills) + built.power_losses
                if built.bounded:
                    sweep.note(f"only the latest {WINDOW} unsynced changes were each lost alone")
        else:
            sweep.note(f"the command changed nothing in its copy of {folder}")
        chosen = sweep.select(found)
        for done, point in enumerate(chosen, 1):
            swept.attempt(sweep, point, trace)
            progress(done, len(chosen))
        if chosen:
            swept.refuse_a_blind_check()
    for path in trace.mapped_paths():
        sweep.note(f"{path} is written through mmap: stores are seen only at system calls")
    for what in unseen if allow_unseen else ():
        sweep.note(what)
    return sweep.finish(unseen=() if allow_unseen else unseen)


@contextlib.contextmanager
def _explaining_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise NoEvidenceError(f"cannot read or rebuild the copy of the folder: {error}") from error
