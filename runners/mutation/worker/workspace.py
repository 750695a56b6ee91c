"""A worker's own copy of the project, which is put back as it was after every trial."""

import contextlib
import os
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from redproof.reports.exits import UsageError
from redproof.runners.mutation.harness.files import entry, listing
from redproof.runners.mutation.project import HOME_PREFIX, LINKED, is_left_out
from redproof.runners.mutation.worker.watch import Watch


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


class Workspace:
    def __init__(self, project: Path, home: Path) -> None:
        self.project, self.home = project, home
        self.root = home / "p" / project.name
        self.temp = home / "t"
        self.temp.mkdir(parents=True)
        self._written: dict[str, bytes] = {}
        self._originals: dict[str, bytes] = {}
        self._stamp = 1_000_000_000
        self._watch, self._touched = Watch(), False
        self.harness_watch = Watch()
        """Another, since reading a watch empties it."""
        try:
            self._copy(project, self.root)
        except OSError as error:
            raise UsageError(
                f"cannot copy the project to {home.parent}: {error}. "
                "Set TMPDIR to a folder with room."
            ) from None
        self._record()

    def show(self, files: Mapping[str, bytes]) -> None:
        """Make `files` differ from the project, and no others."""
        stale = [p for p in {*self._written, *files} if self._written.get(p) != files.get(p)]
        if not stale:
            return
        self._touched |= self._watch.touched()
        for path in stale:
            self._write(path, files.get(path))
        self._watch.touched()
        self.harness_watch.touched()

    def pin(self, originals: Mapping[str, bytes]) -> None:
        """Fix the targets as they were read, in case the user edits them during the run."""
        self._originals = dict(originals)
        for path in originals:
            folder = self._listing.get(os.path.dirname(f"{self.root}/{path}"))
            if not (folder and stat.S_ISDIR(folder[0])):  # a link would lead to the user's own
                raise UsageError(
                    f"{path} cannot be mutated, since its folder is not in the project's copy. "
                    "Environments, caches and node_modules are not copied."
                )
            self._write(path, None)

    def restore(self) -> None:
        self.temp.mkdir(exist_ok=True)
        for name in os.listdir(self.temp):
            remove(self.temp / name)
        remove(self.root / ".pytest_cache")
        touched, self._touched = self._watch.touched() or self._touched, False
        if not touched:
            return
        if (now := listing(str(self.root))) == self._listing:
            self._watch_folders()  # one may have been made anew, with its old inode
            return
        # Modes first, since a locked folder hides and keeps what is in it.
        for path, was in self._listing.items():
            mode = now.get(path, was)[0]
            if mode != was[0] and stat.S_ISDIR(mode) and stat.S_ISDIR(was[0]):
                os.chmod(path, stat.S_IMODE(was[0]))
                now |= listing(path)
        for path in now.keys() - self._listing.keys():
            remove(path)
        copied: tuple[str, ...] = ()
        for path, was in self._listing.items():  # parents come first
            if now.get(path) != was and not path.startswith(copied):
                remove(path)
                self._copy(self.project / os.path.relpath(path, self.root), Path(path))
                copied += (path + os.sep,)
        for target in self._originals:
            if f"{self.root}/{target}/".startswith(copied):
                self._write(target, self._written.get(target))
        self._record()

    def _record(self) -> None:
        self._listing = listing(str(self.root))
        self._watch_folders()

    def _watch_folders(self) -> None:
        for watch in (self._watch, self.harness_watch):
            watch.add(path for path, was in self._listing.items() if stat.S_ISDIR(was[0]))
            watch.touched()

    def _write(self, relative: str, data: bytes | None) -> None:
        path = f"{self.root}/{relative}"
        remove(path)
        mode = stat.S_IMODE(self._listing[path][0]) if path in self._listing else 0o644
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(self._originals[relative] if data is None else data)
        # A .pyc is trusted if size and second agree, so no two versions may share a second.
        self._stamp += 1
        os.utime(path, (self._stamp, self._stamp))
        self._listing[path] = entry(os.lstat(path))
        if data is None:
            self._written.pop(relative, None)
        else:
            self._written[relative] = data

    def _copy(self, source: Path, copy: Path) -> None:
        if source.is_symlink():
            target = Path(os.path.realpath(source))
            if not target.is_relative_to(self.project):
                copy.symlink_to(target)
            else:
                inside = self.root / target.relative_to(self.project)
                copy.symlink_to(os.path.relpath(inside, copy.parent))
        elif source.name in LINKED and source != self.project:
            copy.symlink_to(source)
        elif source.name == "objects" and source.parent.name == ".git":
            # git reads the project's objects through this, and writes only here.
            (copy / "info").mkdir(parents=True, exist_ok=True)
            (copy / "info" / "alternates").write_text(f"{source}\n")
        elif source.is_dir():
            copy.mkdir(parents=True)
            for child in source.iterdir() if os.access(source, os.R_OK) else ():
                if not is_left_out(child) and not child.name.startswith(HOME_PREFIX):
                    self._copy(child, copy / child.name)
        elif source.is_file() and os.access(source, os.R_OK):
            with contextlib.suppress(FileNotFoundError):  # another program's passing file
                shutil.copy2(source, copy)
