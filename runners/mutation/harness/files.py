"""List a folder in a way that shows any change to it."""

import contextlib
import os
import stat

CACHES = frozenset({"__pycache__", ".hypothesis", ".pytest_cache"})

Entry = tuple[int, int, int, int]
"""Mode, inode, size and time of the last change. Of a folder, only the first two count."""


def entry(status: os.stat_result) -> Entry:
    if stat.S_ISDIR(status.st_mode):
        return status.st_mode, status.st_ino, 0, 0
    return status.st_mode, status.st_ino, status.st_size, status.st_ctime_ns


def touched(watch: int) -> bool:
    """Whether an inotify descriptor saw a change since the last call. Without one, maybe."""
    seen = watch < 0
    with contextlib.suppress(OSError):
        while os.read(watch, 4096):
            seen = True
    return seen


def listing(root: str) -> dict[str, Entry]:
    """Everything under `root`, by full path, parents first."""
    found: dict[str, Entry] = {}
    folders = [root]
    with contextlib.suppress(OSError):
        found[root] = entry(os.lstat(root))
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as items:
            for item in items:
                if item.name not in CACHES:
                    found[item.path] = entry(item.stat(follow_symlinks=False))
                    if item.is_dir(follow_symlinks=False):
                        folders.append(item.path)
    return found
