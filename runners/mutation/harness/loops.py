"""Prove that a `while` loop can never end, instead of waiting out the time limit.

The proof: one turn ran only the project's code and pure built-ins, in the only thread, and left
every object that it can reach as it was. Where any of that is in doubt, the limit decides.
"""

import opcode
import signal
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from .objects import Objects
from .state import has_children

NUDGE = signal.SIGURG
"""From the worker, when a test takes unusually long. A process with no handler ignores it."""

MAX_EVENTS, MAX_TURNS = 20_000, 4
_PURE_OWNERS = (bytearray, bytes, dict, frozenset, int, list, set, str, tuple)
_PURE = {abs, all, any, hasattr, isinstance, issubclass, len, max, min, sorted, sum}
_FOR_LOOP = (opcode.opmap["FOR_ITER"], opcode.EXTENDED_ARG)
_TIMERS = (signal.ITIMER_PROF, signal.ITIMER_REAL, signal.ITIMER_VIRTUAL)


def watch_for_endless_loops(root: str, report: Callable[[], None]) -> None:
    def nudged(_: int, frame: FrameType | None) -> None:
        alone = len(sys._current_frames()) == 1 and not has_children()
        timed = any(signal.getitimer(timer)[0] for timer in _TIMERS)
        if alone and not (timed or sys.gettrace() or sys.getprofile()):
            _Observer(root, report, frame).start()

    signal.signal(NUDGE, nudged)


class _Observer:
    def __init__(self, root: str, report: Callable[[], None], frame: FrameType | None) -> None:
        self._root, self._report = root, report
        self._stack: list[FrameType] = []
        """The project's frames that are still running, innermost first."""
        while frame and self._is_own(frame):
            self._stack.append(frame)
            frame = frame.f_back
        self._events = self._turns = 0
        self._last = self._head = -1
        self._state: list[object] | None = None

    def start(self) -> None:
        if self._stack:
            for frame in self._stack:
                frame.f_trace = self._trace
            sys.settrace(self._trace)
            sys.setprofile(self._profile)

    def _is_own(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename.startswith((self._root, "<string>"))

    def _profile(self, frame: FrameType, event: str, callee: Any) -> None:
        if event == "c_call":
            pure = type(callee.__self__) in _PURE_OWNERS or callee in _PURE
        else:
            pure = self._is_own(frame)
        if not pure:
            self._state = None

    def _trace(self, frame: FrameType, event: str, _: object) -> Any:
        self._events += 1
        if self._events > MAX_EVENTS or self._turns > MAX_TURNS or not self._stack:
            sys.settrace(None)
            sys.setprofile(None)
        elif frame is self._stack[0] and event == "return":
            del self._stack[0]
            self._last, self._head, self._state = -1, -1, None
        elif frame is self._stack[0] and event == "line":
            self._step(frame)
        return self._trace

    def _step(self, frame: FrameType) -> None:
        at, last, self._last = frame.f_lasti, self._last, frame.f_lasti
        if at < self._head:  # an outer loop went round, and its iterator is hidden from us
            self._head, self._state = -1, None
        is_turn = at <= last and frame.f_code.co_code[at] not in _FOR_LOOP
        if is_turn and self._head in (-1, at):
            objects = Objects(self._root)
            modules = [module for module in list(sys.modules.values()) if objects.is_own(module)]
            state = objects.changes([tuple(frame.f_locals.items()), frame.f_globals, *modules])
            if state == self._state and objects.are_all_seen():
                self._report()
            self._head, self._state, self._turns = at, state, self._turns + 1
