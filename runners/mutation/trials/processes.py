"""Measure and end the processes of a trial. Only processes that we started are ever signalled."""

import contextlib
import ctypes
import os
import signal
import sys
import time
from collections.abc import Collection

import psutil

from redproof.runners.checkout.environment import MARKER

_spared: list[int] = []
_SET_CHILD_SUBREAPER = 36
_WORKING = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


def adopt_orphans() -> None:
    """On Linux, even a descendant that detaches itself then stays our child."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children(pid: int) -> list[int]:
    try:
        found: list[bytes] = []
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/children", "rb", buffering=0) as file:
                found += file.read().split()
        return list(map(int, found))
    except OSError:  # this system has no such list, and psutil reads every process
        with contextlib.suppress(psutil.Error):
            return [child.pid for child in psutil.Process(pid).children()]
        return []


def tree(pid: int) -> list[int]:
    pids = [pid]
    for parent in pids:
        pids += children(parent)
    return pids


def kill(pids: Collection[int], number: int = signal.SIGKILL) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def strays() -> list[int]:
    """Our children that are not spared, which as a rule are orphans that we have adopted."""
    return [pid for pid in children(os.getpid()) if pid not in _spared] if psutil.LINUX else []


def spare(pids: Collection[int]) -> None:
    _spared[:] = pids


def spare_strays() -> None:
    """Those that are there now belong to a process that waits."""
    spare(children(os.getpid()))


def end_strays() -> None:
    """And whatever they leave to us in turn."""
    while pids := strays():
        kill([pid for stray in pids for pid in tree(stray)])
        for pid in pids:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)


def scheduled_seconds(pid: int) -> tuple[float, float]:
    """For how long it has had a core, and has waited for one, where the system tells."""
    try:
        with open(f"/proc/{pid}/schedstat", "rb", buffering=0) as file:
            ran, queued, _ = file.read().split()
    except OSError:
        return time.monotonic(), 0.0
    return int(ran) / 1e9, int(queued) / 1e9


def is_working(pid: int) -> bool:
    """Whether it or a descendant wants a core just now."""
    for each in reversed(tree(pid)):
        with contextlib.suppress(psutil.Error):
            if _works(psutil.Process(each)):
                return True
    return False


def end_marked(home: str) -> None:
    """End what is left of a worker's processes where no parent knows them any more."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(MARKER) == home:
                process.kill()


class Meter:
    """A clock that the machine's load does not move: waiting for a core or a disk is free."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.memory = 0
        self._cpu: dict[int, float] = {}

    def sample(self, pids: Collection[int], elapsed: float) -> None:
        worked, working, self.memory = 0.0, False, 0
        for pid in pids:
            with contextlib.suppress(psutil.Error), (process := psutil.Process(pid)).oneshot():
                cpu = sum(process.cpu_times()[:2])
                worked += cpu - self._cpu.get(pid, cpu)
                self._cpu[pid] = cpu
                working |= _works(process)
                self.memory += process.memory_info().rss
        # A tenth, so that a chain of short-lived processes cannot stop the clock.
        self.seconds += max(min(worked, elapsed), elapsed / 10) if working else elapsed


def _works(process: psutil.Process) -> bool:
    if process.status() in _WORKING:
        return True
    # Linux gives a process the state of its first thread.
    threads = process.threads() if psutil.LINUX and process.num_threads() > 1 else ()
    return any(psutil.Process(thread.id).status() in _WORKING for thread in threads)
