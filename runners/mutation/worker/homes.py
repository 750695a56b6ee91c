"""The temporary folders of workers. A living worker holds a lock on its own."""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from redproof.runners.mutation.project import HOME_PREFIX
from redproof.runners.mutation.worker.workspace import remove

_CLAIMED = "claimed"


@contextlib.contextmanager
def claim() -> Iterator[Path]:
    home = Path(tempfile.mkdtemp(prefix=HOME_PREFIX)).resolve()
    lock = os.open(home, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        (home / _CLAIMED).touch()
        _remove_abandoned(home.parent)
        yield home
    finally:
        remove(home)
        os.close(lock)


def _remove_abandoned(folder: Path) -> None:
    """Those of workers that were killed outright."""
    for mark in folder.glob(f"{HOME_PREFIX}*/{_CLAIMED}"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            lock = os.open(mark.parent, os.O_RDONLY | os.O_NOFOLLOW)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(lock).st_uid == os.getuid():
                remove(mark.parent)
