"""A digest of what a test leaves behind for later tests: objects, files and process settings.

A test that leaves nothing behind can be left out or moved without changing what others see.
"""

import contextlib
import contextvars
import locale
import logging
import os
import random
import stat
import sys
import zlib
from hashlib import blake2b

from .files import listing, touched
from .objects import Objects
from .wire import Launch

UNKNOWN = "?"
"""The digest of a state that cannot be seen whole. It equals no digest, not even itself."""

_TEMPORARY = ("tmp", "pytest", "pymp")  # names that no other test can guess


def has_children() -> bool:
    if sys.platform == "darwin" and sys.version_info < (3, 13):  # it has no waitid
        import psutil

        return bool(psutil.Process().children())
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def random_state() -> int:
    return hash(random.getstate()[1])


class State:
    def __init__(self, launch: Launch, seeded: bool) -> None:
        self._launch, self._seeded = launch, seeded
        self._objects = Objects(launch.root + os.sep)
        self._module_count = 0
        self._files = self._list_files()
        self._settings = self._read_settings()
        self._made_folders = False
        self._objects.changes([vars(os.environ).get("_data"), sys.path, logging.root])
        self._objects.changes(self._roots())

    def digest(self) -> str:
        """Of all changes since the last digest. Empty if there were none."""
        words = self._objects.changes(self._roots())
        if (settings := self._read_settings()) != self._settings:
            self._settings = settings
            words += settings
        if touched(self._launch.watch) or self._made_folders:
            before, self._files = self._files, self._list_files()
            changed = {path for path, _ in before.items() ^ self._files.items()}
            # Nothing watches the inside of a new folder.
            self._made_folders |= any(map(os.path.isdir, changed))
            words += ((path, _content(path)) for path in sorted(changed))
        if self._objects.overflowed or has_children():
            return UNKNOWN
        return blake2b(ascii(words).encode(), digest_size=12).hexdigest() if words else ""

    def _list_files(self) -> dict[str, object]:
        # Each mutant rewrites a target, which is no test's doing.
        files: dict[str, object] = dict(listing(self._launch.root))
        for target in self._launch.targets:
            files[target] = target in files
        return files

    def _roots(self) -> list[object]:
        roots: list[object] = list(contextvars.copy_context().values())
        if len(sys.modules) != self._module_count:
            modules = list(sys.modules.values())
            start = self._module_count if len(modules) > self._module_count else 0
            # A module moves to the end when its import finishes, so new ones come last.
            roots += filter(self._objects.is_own, modules[max(0, start - 50) :])
            self._module_count = len(modules)
        return roots

    def _read_settings(self) -> list[object]:
        settings: list[object] = [
            len(sys._current_frames()),
            sys.getrecursionlimit(),
            locale.setlocale(locale.LC_ALL),
            logging.root.manager.disable,
            self._seeded and random_state(),
        ]
        with contextlib.suppress(OSError):
            settings.append(os.getcwd())
            temp = self._launch.temp
            names = sorted(name for name in os.listdir(temp) if not name.startswith(_TEMPORARY))
            settings += (
                (path, _content(path))
                for name in names
                for path in sorted(listing(f"{temp}/{name}"))
            )
        return settings


def _content(path: str) -> object:
    try:
        mode = os.lstat(path).st_mode
        if not stat.S_ISREG(mode):
            return mode
        with open(path, "rb") as file:
            return mode, zlib.crc32(file.read())
    except OSError as error:
        return error.errno
