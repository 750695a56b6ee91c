"""Time limits that hold while a test has frozen the clock or is skipping sleeps."""

import select
import time


def real_seconds() -> float:
    # freezegun replaces time.monotonic, and leaves this alone.
    return time.clock_gettime(time.CLOCK_MONOTONIC)


def pause(seconds: float) -> None:
    select.select([], [], [], seconds)


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = real_seconds() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self._end - real_seconds())
