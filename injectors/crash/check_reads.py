"""Where the check looks for the program's data. If only in the original folder, it cannot fail.

A shell command is traced. A function is watched through Python's audit events and `os.stat`, and
what its child processes and C libraries open through inotify.
A path that ends in a slash stands for the listing of a directory.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

from redproof.injectors.crash.trace import Trace
from redproof.injectors.inotify import OPENED, Inotify
from redproof.injectors.supervisor.calls import within
from redproof.injectors.supervisor.messages import Watch
from redproof.injectors.supervisor.syscalls import WRITING

# For each audit event, the positions of its paths, each with that of its directory's descriptor.
_CHANGES: dict[str, dict[int, int | None]] = {
    "os.chmod": {0: 2},
    "os.link": {0: 2, 1: 3},
    "os.mkdir": {0: 2},
    "os.remove": {0: 1},
    "os.rename": {0: 2, 1: 3},
    "os.rmdir": {0: 1},
    "os.symlink": {1: 2},
    "os.truncate": {0: None},
}
_listeners: list[Callable[[str, tuple[Any, ...]], None]] = []


class CheckReads:
    def __init__(self, trace: Trace, original: str, copy: str) -> None:
        self._inotify, self._opened = Inotify(), set[str]()
        self._original, self._copy = original, copy
        changed = trace.changed_paths()
        listings = {f"{parent}/" for path in changed for parent in PurePosixPath(path).parents}
        self._names = {
            os.path.normpath(f"{root}/{name}") + "/" * name.endswith("/"): name
            for root in (original, copy)
            for name in changed | listings
        }
        self.paths = frozenset(self._names)
        """Those that tell, in both folders."""
        self.seen: set[str] = set()

    def only_in_the_original(self) -> list[str]:
        here = self._within(self._copy, self.seen | self._opened)
        # Anyone may have opened a file there, so that counts only against a check that read none.
        is_blind = all(name.endswith("/") for name in here)
        there = self._within(self._original, self.seen | self._opened if is_blind else self.seen)
        # Python lists the folder of a script that it runs, so a listing alone says little.
        return sorted(name for name in there - here if not (here and name.endswith("/")))

    def _within(self, root: str, paths: set[str]) -> set[str]:
        return {self._names[path] for path in paths & self.paths if within(root, path) is not None}

    @contextlib.contextmanager
    def in_this_process(self, watch: Watch, trespasses: list[str]) -> Iterator[None]:
        """A change to what is protected is refused, and added to `trespasses`."""
        stat = os.stat

        def watched_stat(path: Any, **options: Any) -> os.stat_result:
            self.seen.update(_real(path, options.get("dir_fd")))
            return stat(path, **options)

        def refuse(paths: Iterable[str]) -> None:
            for path in filter(watch.protects, paths):
                if "__pycache__" not in path.split("/"):  # an import does without
                    trespasses.append(path)
                raise PermissionError(f"{path} is not in the copy")

        def listen(event: str, arguments: tuple[Any, ...]) -> None:
            if event in ("open", "sqlite3.connect"):
                self.seen.update(paths := _real(arguments[0]))
                if event != "open":
                    refuse(filter(os.path.isfile, paths))
                elif arguments[2] & WRITING:
                    refuse(path for path in paths if path != os.devnull)
            elif event in ("os.listdir", "os.scandir"):
                self.seen.update(f"{path}/" for path in _real(arguments[0] or "."))
            elif event == "subprocess.Popen":
                _, command, cwd, _ = arguments
                for word in (".", *command):
                    for path in _real(os.path.join(os.fsdecode(cwd or ""), os.fsdecode(word))):
                        self.seen.update([path, f"{path}/"] if cwd or word != "." else [])
            for place, directory in _CHANGES.get(event, {}).items():
                follow = event in ("os.chmod", "os.truncate")
                refuse(_real(arguments[place], directory and arguments[directory], follow=follow))

        files = {self._inotify.watch(it, OPENED): it for it in filter(os.path.isfile, self.paths)}
        self._inotify.events()
        _hook()
        _listeners.append(listen)
        os.stat = watched_stat
        os.supports_follow_symlinks.add(watched_stat)  # shutil asks
        try:
            yield
        finally:
            os.stat = stat
            os.supports_follow_symlinks.remove(watched_stat)
            _listeners.remove(listen)
            self._opened |= {
                files[it] for it, mask in self._inotify.events() if mask & OPENED and it in files
            }


@functools.cache
def _hook() -> None:
    """Once, since an audit hook cannot be removed."""

    def tell(event: str, arguments: tuple[Any, ...]) -> None:
        for listener in _listeners:
            listener(event, arguments)

    sys.addaudithook(tell)


def _real(path: Any, directory: int | None = None, *, follow: bool = True) -> list[str]:
    """Nothing for a descriptor, whose opening was seen, or for what is no path."""
    with contextlib.suppress(TypeError, ValueError):
        base = "" if directory in (None, -1) else f"/proc/self/fd/{directory}"
        whole = os.path.join(base, os.fsdecode(path))
        parent, name = (whole, "") if follow else os.path.split(whole)
        return [os.path.normpath(os.path.join(os.path.realpath(parent), name))]
    return []
