"""Learn cheaply that no file has changed. Without inotify, the answer is always "maybe"."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Iterable

# Modified, attributes, closed after writing, moved from and to, made, removed, self removed, moved.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800


class Watch:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self.descriptor = -1
        self._complete = False
        if sys.platform == "linux":
            self.descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            self._complete = self.descriptor >= 0

    @property
    def reliable(self) -> bool:
        return self._complete

    def add(self, folders: Iterable[str]) -> None:
        self._complete = self._complete and all(
            self._libc.inotify_add_watch(self.descriptor, os.fsencode(folder), _CHANGES) >= 0
            for folder in folders
        )

    def touched(self) -> bool:
        """Since the last call."""
        seen = not self._complete
        with contextlib.suppress(OSError):
            while os.read(self.descriptor, 1 << 16):
                seen = True
        return seen
