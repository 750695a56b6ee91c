"""Watch a test that runs with no probes: which functions it calls, and which lines it runs."""

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from .modules import Targets
from .wire import Place

MAX_CALLS = 30_000
"""After so many, a limited trace gives up, so that it never makes a test seem to hang."""


class Trace:
    def __init__(self, targets: Targets, with_lines: bool = False, limited: bool = False) -> None:
        self._targets, self._with_lines = targets, with_lines
        self._left = MAX_CALLS if limited else sys.maxsize
        self.calls: Counter[Place] = Counter()
        """By the line on which each function starts."""
        self.lines: set[Place] = set()
        self.is_whole = False
        """It has missed no call."""

    def on_call(self, frame: FrameType, *_: object) -> Any:
        self._left -= 1
        if self._left < 0:
            return sys.settrace(None)
        if not (path := self._targets[frame.f_code.co_filename]):
            return None
        self.calls[path, frame.f_code.co_firstlineno] += 1
        return self.on_line if self._with_lines else None

    def on_line(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            self.lines.add((self._targets[frame.f_code.co_filename], frame.f_lineno))
        return self.on_line

    @contextmanager
    def running(self) -> Iterator[None]:
        sees_all_threads, before = threading.active_count() == 1, sys.gettrace()
        before_in_threads = threading.gettrace()
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)
        try:
            yield
        finally:
            self.is_whole = sees_all_threads and sys.gettrace() == self.on_call
            sys.settrace(before)
            threading.settrace(before_in_threads)
