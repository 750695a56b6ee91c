"""Which phase a run is in, and how far: a bar on a terminal, plain lines elsewhere."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import TextIO

QUIET_SECONDS, LINE_SECONDS, TICK_SECONDS = 1.0, 10.0, 0.2


class Progress:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock, self.started = clock, clock()
        self.begin("Starting")

    def begin(self, phase: str, unit: str = "", total: int = 0) -> None:
        self.phase, self._unit, self.done, self.total = phase, unit, 0, total
        self._began, self._done_before = self.clock(), 0

    def advance(self, steps: int = 1) -> None:
        self.done = min(self.total, self.done + steps)

    def show(self, unit: str, done: int, total: int) -> None:
        """It is ignored in a phase that counts other things."""
        if unit == self._unit:
            if done < self.done:  # a pass is repeated, so the time so far says nothing of its pace
                self._began, self._done_before = self.clock(), done
            self.done, self.total = done, total

    def text(self) -> str:
        if not self.total:
            return self.phase
        text = f"{self.phase}: {self.done}/{self.total} {self._unit}"
        timed = self.done - self._done_before
        if timed <= 0:
            return text
        left = (self.clock() - self._began) / timed * (self.total - self.done)
        return f"{text}, {_minutes(left)} left"


@contextlib.contextmanager
def progress(stream: TextIO) -> Iterator[Progress]:
    """It is shown by a thread of its own, so that no phase can be silent."""
    state, over = Progress(), threading.Event()
    with (
        _bar(state, stream)
        if stream.isatty()
        else contextlib.nullcontext(Lines(state, stream)) as show
    ):

        def tick() -> None:
            while not over.wait(TICK_SECONDS):
                show()

        thread = threading.Thread(target=tick, daemon=True)
        thread.start()
        try:
            yield state
        finally:
            over.set()
            thread.join()


@contextlib.contextmanager
def _bar(state: Progress, stream: TextIO) -> Iterator[Callable[[], None]]:
    from rich import progress as bars
    from rich.console import Console

    columns = bars.BarColumn(), bars.TextColumn("{task.description}", markup=False)
    with bars.Progress(
        *columns, console=Console(file=stream), transient=True, auto_refresh=False
    ) as bar:
        task = bar.add_task(state.text())
        yield lambda: bar.update(
            task,
            description=state.text(),
            completed=state.done,
            total=state.total or 1,
            refresh=True,
        )


class Lines:
    """A line for each phase, and more while one lasts."""

    def __init__(self, state: Progress, stream: TextIO) -> None:
        self._state, self._stream = state, stream
        self._phase, self._due = "", QUIET_SECONDS

    def __call__(self) -> None:
        state = self._state
        now = state.clock() - state.started
        if now >= self._due or (self._phase and self._phase != state.phase):
            self._phase, self._due = state.phase, now + LINE_SECONDS
            print(f"[{_minutes(now)}] {state.text()}", file=self._stream, flush=True)


def _minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
