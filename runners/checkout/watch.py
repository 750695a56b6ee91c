"""Learn what has changed in a folder: by a listing, and cheaply by inotify that nothing has."""

import contextlib
import os
import stat
from collections.abc import Iterable, Mapping

from redproof.injectors.inotify import CHANGED, Inotify

Entry = tuple[int, int, int, int]
"""Mode, inode, size and time of the last change. Of a folder, only the first two count."""


def entry(status: os.stat_result) -> Entry:
    if stat.S_ISDIR(status.st_mode):
        return status.st_mode, status.st_ino, 0, 0
    return status.st_mode, status.st_ino, status.st_size, status.st_ctime_ns


def listing(root: str) -> dict[str, Entry]:
    """Everything under `root`, by full path, parents first."""
    found: dict[str, Entry] = {}
    folders = [root]
    with contextlib.suppress(OSError):
        found[root] = entry(os.lstat(root))
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as items:
            for item in items:
                if item.name != "__pycache__":
                    found[item.path] = entry(item.stat(follow_symlinks=False))
                    if item.is_dir(follow_symlinks=False):
                        folders.append(item.path)
    return found


def folders_of(found: Mapping[str, Entry]) -> list[str]:
    return [path for path, it in found.items() if stat.S_ISDIR(it[0])]


class Watch:
    def __init__(self) -> None:
        self._inotify = Inotify()
        self.descriptor = self._inotify.descriptor

    def add(self, folders: Iterable[str]) -> None:
        if self.descriptor >= 0 and any(self._inotify.watch(it, CHANGED) < 0 for it in folders):
            self.descriptor = -1  # the system's limit is reached

    def touched(self) -> bool:
        """Whether there was a change since the last call. Without inotify, always maybe."""
        return bool(self._inotify.events()) or self.descriptor < 0
