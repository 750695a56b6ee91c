"""Progress with the time left: a bar on a terminal, plain lines elsewhere."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import TextIO

LINE_SECONDS = 10


@contextlib.contextmanager
def progress(total: int, stream: TextIO) -> Iterator[Callable[[], None]]:
    """Yields a function to call for each mutant judged."""
    if not stream.isatty():
        yield _Lines(total, stream).advance
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        "mutants,",
        bars.TimeRemainingColumn(compact=True),
        "left",
    )
    console = Console(file=stream)
    with bars.Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=total)
        yield lambda: bar.advance(task)


class _Lines:
    def __init__(self, total: int, stream: TextIO) -> None:
        self._total, self._done, self._stream = total, 0, stream
        self._began = self._printed = 0.0

    def advance(self) -> None:
        self._done += 1
        now = time.monotonic()
        if self._done == 1:  # the wait for the first includes starting the workers
            self._began, self._printed = now, now - LINE_SECONDS + 2
        if now - self._printed >= LINE_SECONDS or self._done == self._total:
            self._printed = now
            pace = (now - self._began) / max(1, self._done - 1)
            left = round(pace * (self._total - self._done))
            line = f"{self._done}/{self._total} mutants, {left // 60}:{left % 60:02} left"
            print(line, file=self._stream, flush=True)
