"""A place for a worker. One that takes a lost one's place is first told all that it knew."""

import threading
from collections.abc import Callable
from typing import Any

from redproof.reports.exits import RedproofError
from redproof.runners.mutation.model import calls
from redproof.runners.mutation.workers.links import Link, LostError

OnProgress = Callable[[int, calls.Progress], None] | None


class Slot:
    def __init__(
        self, connect: Callable[[], Link], opening: calls.Open, briefing: list[calls.Call]
    ) -> None:
        self._connect, self._opening, self._briefing = connect, opening, briefing
        self._link: Link | None = None
        self._told = 0
        self._lock = threading.Lock()
        self._closed = False
        self.failure = ""
        self.is_asked = False
        """It has a call to answer."""
        self.at_work = False
        """It got as far as the call itself, so the call may be what killed it."""

    @property
    def is_behind(self) -> bool:
        return not self._link or self._told < len(self._briefing)

    def is_working(self) -> bool:
        link = self._link
        return not link or link.is_working()

    def catch_up(self) -> None:
        self.at_work = False
        if not self._link:
            link = self._connect()
            with self._lock:
                self._link, self._told = link, 0
                if self._closed:
                    link.hang_up()
            self._ask(self._opening)
        while self._told < len(self._briefing):
            self._ask(self._briefing[self._told])
            self._told += 1

    def call(self, call: calls.Call, on_progress: OnProgress) -> list[Any]:
        self.at_work = True
        return self._ask(call, on_progress)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._link:
                self._link.hang_up()

    def wait(self) -> None:
        if self._link:
            self._link.wait()
            self._link = None

    def _ask(self, call: calls.Call, on_progress: OnProgress = None) -> list[Any]:
        assert self._link
        self.is_asked = True
        try:
            self._link.send(call)
            while not isinstance(answer := self._link.receive(), list):
                if isinstance(answer, RedproofError):
                    raise answer
                if on_progress and isinstance(answer, calls.Progress):
                    on_progress(self._opening.number, answer)
        except LostError:
            self._link.hang_up()
            with self._lock:
                self.wait()
            raise
        finally:
            self.is_asked = False
        return answer
