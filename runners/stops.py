"""Let a command clean up when it is told to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# CI cancels a job with either, and a shell starts a background job with SIGINT ignored.
STOPS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stops_interrupt() -> Iterator[None]:
    """Within the block, both signals raise KeyboardInterrupt."""
    before = [signal.signal(stop, signal.default_int_handler) for stop in STOPS]
    try:
        yield
    finally:
        for stop, handler in zip(STOPS, before, strict=True):
            signal.signal(stop, handler)
