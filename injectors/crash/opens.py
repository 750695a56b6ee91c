"""Learn from inotify which of some files were opened, by any process or library."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterable

_IN_OPEN = 0x20
_EVENT = struct.Struct("iIII")  # the watch, the mask, a cookie, and 0 for a file's own event


class Opens:
    """Past the system's limit of watches it sees nothing."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None)
        self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._paths: dict[int, str] = {}

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.close(self._descriptor)

    def watch(self, paths: Iterable[str]) -> None:
        """Those that are files, from now on."""
        for path in filter(os.path.isfile, paths):
            watch = self._libc.inotify_add_watch(self._descriptor, os.fsencode(path), _IN_OPEN)
            self._paths[watch] = path
        self.taken()

    def taken(self) -> set[str]:
        """What was opened since the last call."""
        events = b""
        with contextlib.suppress(OSError):
            while True:
                events += os.read(self._descriptor, 4096)
        return {self._paths[each[0]] for each in _EVENT.iter_unpack(events) if each[1] & _IN_OPEN}
