"""Linux's inotify, which the standard library lacks."""

import contextlib
import ctypes
import os
import struct
import sys
import weakref

OPENED = 0x20
# Modified, attributes, closed after writing, moved from and to, made, removed, self removed, moved.
CHANGED = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800
_EVENT = struct.Struct("iIII")  # the watch, the mask, a cookie, and the length of a name


class Inotify:
    """`descriptor` is negative on other systems, and past the system's limit."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self.descriptor = -1
        if sys.platform == "linux":
            self.descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self.descriptor >= 0:  # a user may have only a few
            weakref.finalize(self, os.close, self.descriptor)

    def watch(self, path: str, mask: int) -> int:
        """The number of the watch, which is negative if there can be none."""
        number: int = self._libc.inotify_add_watch(self.descriptor, os.fsencode(path), mask)
        return number

    def events(self) -> list[tuple[int, int]]:
        """The watch and the mask of each one since the last call."""
        data, found, at = bytearray(), [], 0
        with contextlib.suppress(OSError):
            while True:
                data += os.read(self.descriptor, 1 << 16)
        while at < len(data):
            watch, mask, _, length = _EVENT.unpack_from(data, at)
            found.append((watch, mask))
            at += _EVENT.size + length
        return found
