"""A clock that goes on when a test freezes time."""

import time


def now() -> float:
    # freezegun replaces time.monotonic and every alias of it, but not clock_gettime.
    return time.clock_gettime(time.CLOCK_MONOTONIC)
