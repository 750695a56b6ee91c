"""Hold the running test to its limits. Waiting for a core counts against none of them."""

import math
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass

from redproof.runners.mutation.trials import processes
from redproof.runners.mutation.trials.outcome import Outcome

POLL_SECONDS, QUICK_POLL_SECONDS = 0.1, 0.004
ANSWER_SECONDS = 0.3
"""For a test that we have interrupted, to tear its fixtures down."""


@dataclass(frozen=True)
class Limits:
    seconds: Callable[[int], float] = lambda _: math.inf
    """For one test, or for what comes before and after the tests."""
    memory: float = math.inf
    patience: Callable[[int], float] | None = None
    """After this a test is interrupted, since another may give a plain failure sooner."""
    on_poll: Callable[[Outcome], None] = lambda _: None


class Clock:
    def __init__(self, limits: Limits, outcome: Outcome) -> None:
        self._limits, self._outcome, self._meter = limits, outcome, processes.Meter()
        self._step: object = None
        self._sampled, self._allowed = time.monotonic(), 0.0

    def pause(self) -> float:
        """Until the next check."""
        patience, test = self._limits.patience, self._outcome.running
        if not patience:
            return POLL_SECONDS
        return min(POLL_SECONDS, max(QUICK_POLL_SECONDS, patience(test) / 4 if test >= 0 else 0))

    def check(self, pid: int) -> None:
        limits, outcome, now = self._limits, self._outcome, time.monotonic()
        if is_new := self._step != (outcome.begun, outcome.running):
            self._step, self._began = (outcome.begun, outcome.running), now
            self._allowed = self._meter.seconds + limits.seconds(outcome.running)
            self._restart(pid, now)
        elif limits.patience and outcome.running >= 0:
            self._interrupt_if_slow(pid, now, limits.patience(outcome.running))
        # While tests come and go, only memory needs watching.
        if now - self._sampled >= POLL_SECONDS * (5 if is_new else 1):
            # A long gap means that we were suspended, and the test with us.
            self._sample(pid, min(now - max(self._sampled, self._began), 4 * POLL_SECONDS))
            self._sampled = now

    def _restart(self, pid: int, now: float) -> None:
        self._since, (self._ran, self._queued) = now, processes.scheduled_seconds(pid)
        self._metered = self._meter.seconds

    def _interrupt_if_slow(self, pid: int, now: float, patience: float) -> None:
        if now - self._since <= patience:
            return
        ran, queued = processes.scheduled_seconds(pid)
        spent = now - self._since - (queued - self._queued)
        # The meter is coarse, but it sees other threads and child processes too.
        worked = max(ran - self._ran, self._meter.seconds - self._metered - POLL_SECONDS)
        # The wait for a core is booked only when it ends.
        if worked > patience or (spent > patience and not processes.is_working(pid)):
            processes.kill([pid], signal.SIGURG)
            self._restart(pid, now)
            if not self._outcome.interrupted:
                self._outcome.interrupted = True
                self._allowed = self._meter.seconds + ANSWER_SECONDS

    def _sample(self, pid: int, elapsed: float) -> None:
        limits, outcome, meter = self._limits, self._outcome, self._meter
        pids = [each for top in (pid, *processes.strays()) for each in processes.tree(top)]
        meter.sample(pids, elapsed)
        outcome.memory = max(outcome.memory, meter.memory)
        limits.on_poll(outcome)
        if meter.memory > limits.memory or meter.seconds > self._allowed:
            if not (outcome.interrupted or outcome.runaway):
                outcome.runaway = "memory" if meter.memory > limits.memory else "time"
            processes.kill(pids)
