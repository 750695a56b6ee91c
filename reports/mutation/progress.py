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
        self._began = time.monotonic()
        self._printed = self._began - LINE_SECONDS + 1

    def advance(self) -> None:
        self._done += 1
        now = time.monotonic()
        if now - self._printed >= LINE_SECONDS or self._done == self._total:
            self._printed = now
            left = round((now - self._began) / self._done * (self._total - self._done))
            line = f"{self._done}/{self._total} mutants, {left // 60}:{left % 60:02} left"
            print(line, file=self._stream, flush=True)
