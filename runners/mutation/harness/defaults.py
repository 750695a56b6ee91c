"""Notice any use of a function's default arguments other than a call, which has a probe."""

import mmap
import os
import sys
from collections.abc import Sequence
from resource import RUSAGE_CHILDREN, getrusage
from types import CodeType, FunctionType
from typing import Any

EVENTS = frozenset(
    {"function.__new__", "object.__delattr__", "object.__getattr__", "object.__setattr__"}
)


class Defaults:
    def __init__(self, functions: Sequence[tuple[str, str, int]], marks: mmap.mmap) -> None:
        self._marks = marks
        self._probes: dict[tuple[str, str], list[int]] = {}
        for path, function, probe in functions:
            self._probes.setdefault((os.path.basename(path), function), []).append(probe)
        self._children = _work_of_children()

    def note(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Python raises these audit events for a function's defaults, its code and its copies."""
        subject = arguments[0]
        if not self._probes or (event == "object.__getattr__" and arguments[1] == "__code__"):
            return
        code = subject.__code__ if type(subject) is FunctionType else subject
        # Our own digest looks at every function.
        if type(code) is CodeType and sys._getframe(2).f_globals.get("__package__") != __package__:
            key = code.co_filename.rpartition("/")[2], code.co_qualname
            for probe in self._probes.get(key, ()):
                self._marks[probe] = 1

    def note_children(self, in_test: bool) -> None:
        """No child reports what it looks at. One of a test's at least shows what it imports."""
        before, self._children = self._children, _work_of_children()
        if before != self._children and not in_test:
            for probes in self._probes.values():
                for probe in probes:
                    self._marks[probe] = 1


def _work_of_children() -> int:
    return getrusage(RUSAGE_CHILDREN).ru_minflt
