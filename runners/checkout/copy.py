"""A worker's own copy of the project, which is put back as it was after every trial."""

import os
import stat
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from redproof.reports.exits import UsageError
from redproof.reports.wording import some
from redproof.runners.checkout.folders import remove, room
from redproof.runners.checkout.plan import Link, Plan, make
from redproof.runners.checkout.shared import Shared
from redproof.runners.checkout.watch import Entry, Watch, entry, folders_of, listing

__all__ = ["Copy", "Place", "remove"]


class Place:
    """Where a copy of `project` stands, whoever fills it."""

    def __init__(self, project: Path, home: Path) -> None:
        self.project, self.home = project, home
        self.root = home / "p" / project.name
        self.temp = home / "t"
        self.places = {project: self.root}
        """The copy of each folder that is copied, by its original."""
        with room(home):
            self.temp.mkdir(parents=True)

    def twin(self, path: Path) -> Path | None:
        """Where the copy would have a real path."""
        inside = path.is_relative_to(self.project)
        return self.root / path.relative_to(self.project) if inside else None


class Copy(Place):
    def __init__(
        self, project: Path, home: Path, instead: Mapping[str, str | None] | None = None
    ) -> None:
        super().__init__(project, home)
        self._base = str(home / "p")
        self.root = Path(f"{self._base}{project}")
        self._plan = plan = Plan(home / "p")
        self._listing: dict[str, Entry] = {}
        self._written: dict[str, bytes] = {}
        self._originals: dict[str, bytes] = {}
        self._stamp = 1_000_000_000
        self._watch, self._touched = Watch(), False
        self._kept: frozenset[str] = frozenset()
        with room(home):
            plan.add_project(project)
            plan.substitute(instead or {})
            self._shared = Shared(home) if plan.large else None
            self._share_large()
            self._fill()
        taken = (Path(path) for path in plan.whole if not Path(path).is_relative_to(project))
        self.places = {path: Path(f"{self._base}{path}") for path in (project, *taken)}
        left_out = some([os.path.relpath(path, project) for path in sorted(plan.left_out)])
        self.note = left_out and f"Too large to copy whole, and named by no code: {left_out}."
        """What a test would miss here, if anything."""

    def twin(self, path: Path) -> Path | None:
        is_copied = path.is_relative_to(self.project) or str(path) in self._plan.items
        return Path(f"{self._base}{path}") if is_copied else None

    def pin(self, originals: Mapping[str, bytes]) -> None:
        """Fix the targets as they were read, in case the user edits them during the run."""
        self._originals = dict(originals)
        for path in originals:
            folder = self._listing.get(os.path.dirname(f"{self.root}/{path}"))
            if not (folder and stat.S_ISDIR(folder[0])):
                raise UsageError(
                    f"{path} cannot be mutated, since its folder is not in the project's copy. "
                    "Environments, caches and large folders that git ignores are not copied."
                )
        self._rewrite(originals, {})

    def add(self, files: Mapping[str, Path]) -> None:
        """Take in files from elsewhere, by their paths in the project."""
        for path, source in files.items():
            self._plan.put(f"{self.project}/{path}", str(source))
        with room(self.home):
            self._fill()

    def show(self, files: Mapping[str, bytes]) -> None:
        """Make `files` differ from the project, and no others."""
        stale = [p for p in {*self._written, *files} if self._written.get(p) != files.get(p)]
        if stale:
            self._rewrite(stale, files)

    def changes(self) -> set[str]:
        """The absolute paths that are new or changed now, in the copy or in `temp`."""
        self._touched |= self._watch.touched()
        now = listing(self._base) if self._touched or self._kept else {}
        found = {path for path, it in now.items() if self._listing.get(path) != it}
        return found | (listing(str(self.temp)).keys() - {str(self.temp)})

    def restore(self, keep: Collection[str] = ()) -> bool:
        """Put back all but `keep` and `__pycache__` folders, and empty `temp`.

        False if what ran since the last call proves nothing, and must run again: large ignored
        data that the copies share was written to. From then on this copy has its own.
        """
        self.temp.mkdir(exist_ok=True)
        self._empty(str(self.temp), keep)
        self._touched |= self._watch.touched()
        spoiled = self._shared.spoiled() if self._shared else []
        if self._touched or spoiled or (self._kept and not self._kept.issubset(keep)):
            with room(self.home):
                self._put_back(frozenset(keep))
                self._take_own(spoiled)
        return not spoiled

    def _empty(self, folder: str, keep: Collection[str]) -> None:
        for path in (f"{folder}/{name}" for name in os.listdir(folder)):
            if not (path in keep or _holds_any(path, keep)):
                remove(path)
            elif os.path.isdir(path) and not os.path.islink(path):
                self._empty(path, keep)

    def _put_back(self, keep: frozenset[str]) -> None:
        now = listing(self._base)
        # Modes first, since a locked folder hides and keeps what is in it.
        for path, was in self._listing.items():
            mode = now.get(path, was)[0]
            if mode != was[0] and stat.S_ISDIR(mode) and stat.S_ISDIR(was[0]):
                os.chmod(path, stat.S_IMODE(was[0]))
                now |= listing(path)
        for path in now.keys() - self._listing.keys() - keep:
            if not _holds_any(path, keep):
                remove(path)
        remade: tuple[str, ...] = ()
        for path, was in list(self._listing.items()):  # parents come first
            if path.startswith(remade) or (now.get(path) != was and path not in keep):
                if stat.S_ISDIR(was[0]) and not path.startswith(remade):
                    remade += (f"{path}/",)
                remove(path)
                self._make(path)
        self._kept = frozenset(path for path in keep if path.startswith(f"{self._base}/"))
        # A folder may have been made anew, with its old inode.
        self._watch_folders({path: now[path] for path in keep & now.keys()} | self._listing)
        self._touched = False

    def _share_large(self) -> None:
        plan = self._plan
        while self._shared and plan.large:
            plan.large.remove(path := min(plan.large))  # a folder before what is in it
            if copy := not plan.has(path) and self._shared.join(path):
                plan.put(path, Link(copy))
            elif not plan.has(path):
                plan.add(path)

    def _take_own(self, paths: list[str]) -> None:
        for path in paths:
            remove(self._base + path)
            del self._listing[self._base + path]
            self._plan.add(path)
            self._share_large()
            self._fill()

    def _fill(self) -> None:
        self._touched |= self._watch.touched()
        for original in self._plan.items:
            if self._base + original not in self._listing:
                self._make(self._base + original)
        self._watch_folders(self._listing)

    def _make(self, path: str) -> None:
        if (target := path.removeprefix(f"{self.root}/")) in self._originals:
            self._write(target, self._written.get(target))
            return
        make(path, self._plan.items[path.removeprefix(self._base)])
        try:
            self._listing[path] = entry(os.lstat(path))
        except FileNotFoundError:
            self._listing.pop(path, None)

    def _watch_folders(self, found: Mapping[str, Entry]) -> None:
        self._watch.add(folders_of(found))
        self._watch.touched()

    def _rewrite(self, targets: Iterable[str], files: Mapping[str, bytes]) -> None:
        self._touched |= self._watch.touched()
        with room(self.home):
            for target in targets:
                self._write(target, files.get(target))
        self._watch.touched()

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


def _holds_any(folder: str, paths: Collection[str]) -> bool:
    return any(path.startswith(f"{folder}/") for path in paths)
