"""Our temporary folders. A living process holds a lock on its own."""

import contextlib
import fcntl
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from redproof.reports.exits import UsageError
from redproof.runners.checkout.files import HOME_MARK, OUT_MARK

HOME_PREFIX = "rp-"
"""Digits follow. Tests see the path, and may look in it for a word such as "red"."""
SHARED_PREFIX = "rp-s"
"""Of a folder that several workers use. The folder of each holds a file of its name."""


def remove(path: str | Path) -> None:
    """Remove a file or a tree, even one that a test has locked. No link is followed."""
    found, folders = [os.fspath(path)], []
    for item in found:  # it grows as we go
        with contextlib.suppress(OSError):
            if stat.S_ISDIR(os.lstat(item).st_mode):
                folders.append(item)
                os.chmod(item, stat.S_IRWXU)
                found += (f"{item}/{name}" for name in os.listdir(item))
            else:
                os.unlink(item)
    for folder in reversed(folders):
        with contextlib.suppress(OSError):
            os.rmdir(folder)


@contextlib.contextmanager
def room(home: Path) -> Iterator[None]:
    """Turn a failure to write under `home` into one line."""
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"cannot copy the project to {home.parent}: {error}. Set TMPDIR to a folder with room."
        ) from None


@contextlib.contextmanager
def locked(folder: Path, create: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold a folder of our own. Another user may have put anything under its name."""
    while True:
        if create:
            with contextlib.suppress(FileExistsError):
                folder.mkdir(0o700)
        lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            if os.fstat(lock).st_uid != os.geteuid():
                raise PermissionError(folder)
            fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.lexists(folder) and os.path.samestat(os.fstat(lock), folder.lstat()):
                yield
                return
        finally:
            os.close(lock)


@contextlib.contextmanager
def claim() -> Iterator[Path]:
    name = f"{HOME_PREFIX}{int.from_bytes(os.urandom(5))}"
    with contextlib.ExitStack() as stack:
        with room(Path(os.environ.get("TMPDIR", "/tmp"), name)):
            home = Path(tempfile.gettempdir()).resolve() / name
            stack.callback(_remove_unused, home.parent)
            stack.enter_context(locked(home, create=True))
            stack.callback(remove, home)
            (home / HOME_MARK).touch()
        _remove_abandoned(home.parent)
        yield home


def _remove_abandoned(folder: Path) -> None:
    """Those of processes that were killed outright."""
    for mark in folder.glob(f"{HOME_PREFIX}*/{HOME_MARK}"):
        with contextlib.suppress(OSError), locked(mark.parent, wait=False):
            remove(mark.parent)


def _remove_unused(folder: Path) -> None:
    for mark in folder.glob(f"{SHARED_PREFIX}*/{OUT_MARK}"):
        users = f"{HOME_PREFIX}*/{mark.parent.name}"
        if not any(folder.glob(users)):
            with contextlib.suppress(OSError), locked(mark.parent):
                if not any(folder.glob(users)):  # one may have come while we waited
                    remove(mark.parent)
