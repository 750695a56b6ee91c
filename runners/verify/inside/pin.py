"""Make imports of the project lead to one copy of it, and log the sources that the wheel opens.

Every interpreter of the clean environment runs a copy of this at start-up, so it imports next to
nothing, and none of redproof.
"""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import FrameType


class Pin:
    def __init__(
        self, places: dict[str, str], swaps: dict[str, str], installed: str, mark: str
    ) -> None:
        """A module in `places` is looked for in that folder alone, and a file in `swaps` gives way
        to its twin. The file `mark` is made when one of `places` is found under `installed`."""
        self._places, self._swaps, self._installed, self._mark = places, swaps, installed, mark
        self._find = PathFinder.find_spec

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: None = None
    ) -> ModuleSpec | None:
        spec = self._find(
            fullname, [self._places[fullname]] if fullname in self._places else path, target
        )
        if spec and spec.origin:
            if twin := self._swaps.get(os.path.abspath(spec.origin)):
                spec.origin, spec.loader, spec.cached = twin, SourceFileLoader(fullname, twin), None
            shipped = twin or fullname in self._places
            if (
                shipped
                and spec.origin.startswith(self._installed)
                and not os.path.exists(self._mark)
            ):
                os.close(os.open(self._mark, os.O_WRONLY | os.O_CREAT))
        return spec

    def install(self) -> None:
        # Not a finder of its own: pytest's import hook goes first, and asks this one directly.
        PathFinder.find_spec = self.find_spec  # type: ignore[assignment,method-assign]


def log_opens(watched: set[str], shipped: set[str], log: str) -> None:
    """Append each of `watched` that is read under a call from `shipped`, with that caller."""

    def listen(event: str, arguments: tuple[str, object, int]) -> None:
        if event not in ("open", "sqlite3.connect") or isinstance(arguments[0], int):
            return
        path = os.path.abspath(os.fsdecode(arguments[0]))
        reads = event != "open" or not arguments[2] & os.O_WRONLY
        frame: FrameType | None = sys._getframe() if reads and path in watched else None
        while frame and frame.f_globals.get("__file__") not in shipped:
            frame = frame.f_back
        if frame:
            with open(log, "ab") as file:
                file.write(os.fsencode(f"{path}\0{frame.f_globals['__file__']}\0"))

    sys.addaudithook(listen)
