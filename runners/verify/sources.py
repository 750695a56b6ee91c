"""Which files are the project's sources, their hashes, and copies that hold nothing else."""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from redproof.reports.exits import UsageError
from redproof.reports.receipt.model import Selection

OUT = ".redproof"
GIT_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")  # a hook's, for another folder
_NEVER = (OUT, ".git", "__pycache__")
_CACHES = (
    *(".hypothesis", ".mypy_cache", ".nox", ".pytest_cache", ".ruff_cache", ".tox"),
    *(".coverage", ".DS_Store", ".env", ".hg", "node_modules"),
)
_TEST_FOLDERS = ("test", "tests", "testing")
_BUILT = ("build", "dist", "htmlcov")


def matches(path: str, patterns: Iterable[str]) -> bool:
    """A pattern stands for a file, or for all that is in a folder."""
    cleaned = (PurePosixPath(pattern).as_posix() for pattern in patterns)
    return any(fnmatchcase(path, each) or fnmatchcase(path, f"{each}/*") for each in cleaned)


def is_test_file(path: str) -> bool:
    return matches(PurePosixPath(path).name, ("test_*.py", "*_test.py", "conftest.py"))


def of_tests(paths: Collection[str]) -> set[str]:
    """Test files, and all that is in a folder of tests. `django/test` holds none, so is not."""
    # Only the nearest: `numpy/testing` is shipped code, with its tests in `numpy/testing/tests`.
    folders = {
        next((f for f in PurePosixPath(path).parents if f.name.strip("_") in _TEST_FOLDERS), None)
        for path in filter(is_test_file, paths)
    }
    return {p for p in paths if is_test_file(p) or folders.intersection(PurePosixPath(p).parents)}


def list_sources(root: Path, selection: Selection) -> list[str]:
    names = set(_known_to_git(root)) or set(_walk(root, root))
    for pattern in selection.include:
        if pattern.startswith("/") or ".." in PurePosixPath(pattern).parts:
            raise UsageError(f"include: {pattern} is outside the project.")
        tops = (
            root.glob(PurePosixPath(pattern).parts[0].replace("**", "*"))
            if pattern.strip("./")
            else ()
        )
        found = (
            path.relative_to(root).as_posix() for top in tops for path in (top, *top.rglob("*"))
        )
        names.update(name for name in found if matches(name, [pattern]))
    return sorted(
        name
        for name in names
        if set(_NEVER).isdisjoint(name.split("/"))
        and not matches(name, selection.exclude)
        and (os.path.isfile(root / name) or os.path.islink(root / name))
    )


def _known_to_git(root: Path) -> Iterator[str]:
    for name in _words(git(root, "ls-files", "-z", "--cached")):
        if (root / name / ".git").exists() and not (root / name).is_symlink():  # a submodule
            yield from (f"{name}/{inner}" for inner in _known_to_git(root / name))
        else:
            yield name
    untracked = _words(git(root, "ls-files", "-z", "--others", "--exclude-standard"))
    folders = {folder for name in untracked for folder in PurePosixPath(name).parents}
    junk = {folder for folder in folders if folder.name and _is_junk(root, root / folder)}
    yield from (name for name in untracked if junk.isdisjoint(PurePosixPath(name).parents))


def _walk(root: Path, folder: Path) -> Iterator[str]:
    for path in folder.iterdir():
        if not _is_junk(root, path):
            if path.is_dir() and not path.is_symlink():
                yield from _walk(root, path)
            else:
                yield path.relative_to(root).as_posix()


def _is_junk(root: Path, path: Path) -> bool:
    """Caches, environments and what earlier builds left."""
    if path.suffix == ".egg-info":
        # Its old list of files can ship what the settings no longer do. In an sdist it is a source.
        return not (root / "PKG-INFO").exists()
    if path.parent == root and path.name in _BUILT:
        return path.is_dir() and not (path / "__init__.py").exists()
    marks = ("pyvenv.cfg", "conda-meta/history", ".redproof-output")
    return path.name in (*_NEVER, *_CACHES) or any(os.path.exists(path / mark) for mark in marks)


def digest(path: Path) -> str:
    """The SHA-256 of a file, or of where a link to anything else leads. Empty if it is neither."""
    if os.path.isfile(path):
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if os.path.islink(path):
        return hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest()
    return ""


def digest_of_all(digests: Mapping[str, str]) -> str:
    lines = (os.fsencode(f"{digests[name]}  {name}\n") for name in sorted(digests))
    return hashlib.sha256(b"".join(lines)).hexdigest()


def changes(root: Path, recorded: Mapping[str, str], listed: Iterable[str]) -> Iterator[str]:
    for name, was in recorded.items():
        if (now := digest(root / name)) != was:
            yield f"{name} {'has changed' if now else 'was removed'}"
    yield from (f"{name} was added" for name in listed if name not in recorded)


class Snapshot:
    """The sources as they were at the start. Each stage works in a copy of its own."""

    def __init__(self, root: Path, selection: Selection, folder: Path) -> None:
        names = list_sources(root, selection)
        tracked = git(root, "ls-files")
        self.commit = git(root, "rev-parse", "--verify", "HEAD").strip() if tracked else ""
        prefix = git(root, "rev-parse", "--show-prefix")[:-1] if self.commit else ""
        status = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", ".")
        entries = _words(git(root, *status)) if self.commit else []
        listed = set(names)
        self.uncommitted = sorted(
            name
            for entry in entries
            if (name := entry[3:].removeprefix(prefix)) in listed or not entry.startswith("??")
        )
        self._top = (
            folder / "snapshot" / (root.parents[prefix.count("/") - 1] if prefix else root).name
        )
        self._prefix = prefix
        self.root = self._top / prefix
        if self.commit:
            self._clone(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.digests: dict[str, str] = {}
        for name in names:
            _copy(root, name, self.root, listed)
            # A link may lead to a file that is not yet copied.
            self.digests[name] = digest((root if (root / name).is_symlink() else self.root) / name)

    def copy(self, folder: Path) -> Path:
        return shutil.copytree(self._top, folder / self._top.name, symlinks=True) / self._prefix

    def _clone(self, root: Path) -> None:
        """Back ends ask git for the version and the list of files."""
        self._top.mkdir(parents=True)
        top = git(root, "rev-parse", "--show-toplevel")[:-1]
        git(self._top, "clone", "--shared", "--no-checkout", "--template=", top, ".")
        git(self._top, "read-tree", "HEAD")
        index = git(root, "ls-files", "-z", "--stage", "--full-name", ".")
        git(self._top, "update-index", "-z", "--index-info", given=index)
        if self._prefix:
            git(self._top, "checkout-index", "--all")
            shutil.rmtree(self.root)


def _copy(root: Path, name: str, to: Path, listed: set[str]) -> None:
    source, copy = root / name, to / name
    copy.parent.mkdir(parents=True, exist_ok=True)
    real = Path(os.path.realpath(source))
    inside = real.relative_to(root).as_posix() if real.is_relative_to(root) else None
    if source.is_symlink() and inside and (inside in listed or real.is_dir()):
        copy.symlink_to(os.path.relpath(to / inside, copy.parent))
    elif real.is_file():
        shutil.copy2(real, copy)
    else:
        copy.symlink_to(real)


def git(folder: Path, *arguments: str, given: str = "") -> str:
    """What git prints, or nothing if there is no git or it fails."""
    if not shutil.which("git"):
        return ""
    done = subprocess.run(
        ["git", "--no-optional-locks", *arguments],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name not in GIT_VARIABLES},
        input=os.fsencode(given),
        capture_output=True,
    )
    return "" if done.returncode else os.fsdecode(done.stdout)


def _words(output: str) -> list[str]:
    return output.split("\0")[:-1]
