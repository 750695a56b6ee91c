"""A pytest process with our guest in it, and the forks that stand on it.

Each waits for the one above it to end. So only the top one runs, and reads our orders.
"""

import contextlib
import os
import select
import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from redproof.runners import guest
from redproof.runners.guest import wire
from redproof.runners.mutation.trials import processes
from redproof.runners.mutation.trials.limits import Clock, Limits
from redproof.runners.mutation.trials.outcome import Outcome

_GUEST = os.path.dirname(guest.__file__)
_BOOT = """\
import gc, os, sys
sys.path[:] = os.getcwd(), *filter(None, sys.path)
sys.modules["_redproof"] = type(sys)("_redproof")
sys.modules["_redproof"].__path__ = [sys.argv[1]]
gc.disable()  # what pytest's import makes stays alive
main = __import__("_redproof.main").main.main
gc.enable()
main(*map(int, sys.argv[2:]))
"""


class DismissedError(Exception):
    """The controller has gone, or wants no more."""


class Stack:
    def __init__(
        self,
        python: Path,
        variables: Mapping[str, str],
        launch: wire.Launch,
        log: Path,
        watched: int,
    ) -> None:
        """We are dismissed once the descriptor `watched` can be read."""
        their_orders, self._orders = os.pipe()
        self._events, their_events = os.pipe()
        os.set_blocking(self._events, False)
        self._buffer, self._position = bytearray(), wire.Position(launch.position)
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                [python, "-c", _BOOT, _GUEST, str(their_orders), str(their_events)],
                cwd=launch.root,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[their_orders, their_events],
                start_new_session=True,
            )
        os.close(their_orders)
        os.close(their_events)
        self.pids = [self._process.pid]
        self.is_busy = False
        self._poll, self._watched = select.poll(), watched
        for descriptor in (self._events, watched):
            self._poll.register(descriptor, select.POLLIN)
        self.send(launch)

    def send(self, message: tuple[Any, ...]) -> None:
        data = memoryview(wire.encode(message))
        with contextlib.suppress(BrokenPipeError):  # its death is noticed when we wait for it
            while data:
                data = data[os.write(self._orders, data) :]

    def order(self, order: tuple[Any, ...] | None, limits: Limits) -> Outcome:
        """Returns when a process waits for the next order, or none is left."""
        outcome, began = Outcome(getattr(order, "plain", False)), time.monotonic()
        self._position.set(0, wire.NO_TEST)
        self.is_busy = True
        if order is not None:
            self.send(order)
        self._follow(outcome, limits)
        self.is_busy = False
        outcome.begun, outcome.running = self._position.get()
        outcome.seconds = time.monotonic() - began
        return outcome

    def stop_watching(self) -> None:
        self._poll.unregister(self._watched)

    def close(self) -> None:
        self._end_from(0)
        self._process.wait()
        os.close(self._orders)
        os.close(self._events)

    def _follow(self, outcome: Outcome, limits: Limits) -> None:
        clock = Clock(limits, outcome)
        while True:
            self._wait(clock.pause())
            has_ended = self._process.poll() is not None  # first, so that its last words are read
            for event in self._events_so_far():
                if isinstance(event, wire.Began):
                    self.pids.append(event.pid)
                elif isinstance(event, wire.Exited):
                    self._end_from(self.pids.index(event.pid), reaped=True)
                    outcome.exit_code = event.code
                    return None
                else:
                    outcome.note(event)
                    if outcome.ready or (outcome.done and outcome.done.stayed):
                        return None
            if has_ended:
                is_alone = len(self.pids) <= 1
                outcome.exit_code = self._process.returncode if is_alone else None
                return self._end_from(0, reaped=True)
            outcome.begun, outcome.running = self._position.get()
            clock.check(self.pids[-1])

    def _end_from(self, place: int, reaped: bool = False) -> None:
        for pid in self.pids[place + reaped :]:
            processes.kill(processes.tree(pid))
        for pid in self.pids[place:]:
            processes.kill_group(pid)
        del self.pids[place:]

    def _wait(self, seconds: float) -> None:
        for descriptor, flags in self._poll.poll(seconds * 1000):
            if descriptor == self._watched:
                raise DismissedError
            if not flags & select.POLLIN:
                time.sleep(0.001)  # it has closed its end, and is about to exit

    def _events_so_far(self) -> Iterator[Any]:
        with contextlib.suppress(BlockingIOError):
            while data := os.read(self._events, 1 << 16):
                self._buffer += data
        while (message := wire.decode(self._buffer)) is not None:
            yield message
