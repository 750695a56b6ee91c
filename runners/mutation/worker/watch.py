"""Learn cheaply that no file has changed. Without inotify, the answer is always "maybe"."""

import ctypes
import os
import sys
import weakref
from collections.abc import Iterable

from redproof.runners.mutation.harness.files import touched

# Modified, attributes, closed after writing, moved from and to, made, removed, self removed, moved.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800


class Watch:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self.descriptor = -1
        if sys.platform == "linux":
            self.descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self.descriptor >= 0:  # a user may have only a few
            weakref.finalize(self, os.close, self.descriptor)

    def add(self, folders: Iterable[str]) -> None:
        if self.descriptor >= 0 and any(
            self._libc.inotify_add_watch(self.descriptor, os.fsencode(folder), _CHANGES) < 0
            for folder in folders
        ):
            self.descriptor = -1  # the system's limit is reached

    def touched(self) -> bool:
        return touched(self.descriptor)
