"""Find the files, sockets and processes that a block of code left open."""

import contextlib
import gc
import os
import stat
import warnings
from collections.abc import Iterator

import psutil

from redproof.injectors.deadline import Deadline, pause
from redproof.injectors.process.family import descendants

_DYING_SECONDS = 0.25


@contextlib.contextmanager
def watching(leaks: list[str]) -> Iterator[None]:
    """Add a line to `leaks` for each. A leaked process is killed."""
    descriptors, children = _descriptors(), set(descendants(os.getpid()))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ResourceWarning)
        yield
        leaks += _end_processes(children)
        if _descriptors() - descriptors:
            gc.collect()  # slow, and what makes a forgotten socket or transport speak up
    for warning in caught:
        if issubclass(warning.category, ResourceWarning):
            leaks.append(str(warning.message))
        else:
            warnings.showwarning(
                warning.message, warning.category, warning.filename, warning.lineno
            )
    # Sockets that are still in use may be those of a fake server in this process.
    if files := {number for number, _, is_file in _descriptors() - descriptors if is_file}:
        leaks += [f"open file {f.path}" for f in psutil.Process().open_files() if f.fd in files]


def _descriptors() -> set[tuple[int, int, bool]]:
    found = set()
    for number in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            status = os.fstat(number)
            found.add((number, status.st_ino, stat.S_ISREG(status.st_mode)))
    return found


def _end_processes(before: set[psutil.Process]) -> list[str]:
    deadline = Deadline(_DYING_SECONDS)
    while (new := set(descendants(os.getpid())) - before) and deadline.left:
        pause(0.005)
    leaks = []
    for process in new:
        with contextlib.suppress(psutil.Error):
            leaks.append(f"running process `{' '.join(process.cmdline())}`")
            process.kill()
    return leaks
