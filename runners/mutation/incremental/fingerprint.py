"""Digests of the files, packages and variables that a verdict can depend on."""

import contextlib
import copy
import hashlib
import json
import os
import re
import stat
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlparse

from redproof.runners.checkout.files import is_left_out, walk
from redproof.runners.checkout.git import NoGitError, Repository, ignored
from redproof.runners.checkout.interpreter import Interpreter
from redproof.runners.mutation import mutants

# These differ between two shells or two CI jobs. One counts if the project's text names it.
_VOLATILE = re.compile(
    r"_|OLDPWD|PWD|SHLVL|COLUMNS|LINES|HOSTNAME|WINDOWID|INVOCATION_ID|JOURNAL_STREAM|"
    r"SYSTEMD_EXEC_PID|PYTEST_CURRENT_TEST|"
    r"(ACTIONS|BUILDKITE|CI|CIRCLE|GITHUB|GITLAB|ITERM|RUNNER|SSH|TERM|TMUX|VSCODE|XDG_SESSION)_\w+"
)
_TEXT = (".py", ".cfg", ".ini", ".toml", ".sh")
_PROSE = re.compile(
    r"(?s).*\.(md|rst|adoc)|(.*/)?(README|LICEN[CS]E|CHANGE(S|LOG)|AUTHORS|NOTICE)(\.txt)?|"
    r"\.github/.*|\.gitlab-ci\.yml|\.gitignore|\.coverage|(.*/)?\.DS_Store|docs?/.*\.(png|svg|jpg)"
)
READ_BYTES, _BYTES_PER_FILE = 32 << 20, 8 << 10


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def file_digest(path: str | Path) -> str:
    try:
        if stat.S_ISDIR(mode := (status := os.stat(path)).st_mode):
            return digest(sorted(set(os.listdir(path)) - {"__pycache__"}))
        if not stat.S_ISREG(mode):
            return oct(stat.S_IFMT(mode))
        if status.st_size > READ_BYTES:
            return f"{status.st_size} {status.st_ino} {status.st_ctime_ns}"
        with open(path, "rb") as file:
            return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {mode & 0o100:o}"
    except OSError as error:
        return type(error).__name__


class Fingerprint:
    def __init__(self, root: Path, not_inputs: Iterable[Path], interpreter: Interpreter) -> None:
        """`not_inputs` are the starts of the paths of files that redproof itself writes."""
        self._root, self._interpreter = root, interpreter
        self._not_inputs = tuple(str(root / path) for path in not_inputs)
        self._our_output = {_identity(descriptor) for descriptor in (1, 2)}
        self._stamps = self._stamp()
        self._instead: Mapping[str, str | None] = {}

    def with_files(self, instead: Mapping[str, str | None]) -> "Fingerprint":
        """Of the project with other files at these real paths, or with none."""
        digests, other = dict(self.digests), copy.copy(self)
        vars(other).pop("everything", None)
        other._instead, vars(other)["digests"] = instead, digests
        for path, file in instead.items():
            if path.startswith(f"{self._root}/") and not path.startswith(self._not_inputs):
                digests.pop(name := os.path.relpath(path, self._root), None)
                digests |= {name: _own_digest(file)} if file else {}
        return other

    def place(self, path: str) -> Path:
        """Where to read it."""
        return Path(self._instead.get(real := str(self._root / path), real) or os.devnull)

    def surroundings(self, apart: Collection[str], opened: Collection[str]) -> str:
        """All but libraries and the files in `apart`. Prose counts only if the suite read it."""
        files = [
            (path, value)
            for path, value in sorted(self.digests.items())
            if path not in apart and (path in opened or not _PROSE.fullmatch(path))
        ]
        # A folder that was listed counts by its names.
        listed = sorted(path for path in self.digests if os.path.dirname(path) in opened)
        return digest(files, listed, self.outside(opened))

    def outside(self, opened: Iterable[str], libraries: bool = False) -> dict[str, str]:
        """The digests of those that lie outside the project: of installed code, or of the rest."""
        python = self._interpreter
        installed = tuple(f"{os.path.realpath(each)}/" for each in (*python.sites, _stdlib(python)))
        paths = (p for p in sorted(opened) if p.startswith("/"))
        paths = (p for p in paths if (p.startswith(installed) or p in self._sources) == libraries)
        return {path: file_digest(self.place(path)) for path in paths if self.place(path).exists()}

    def changed_file(self) -> str | None:
        """A file of the project that has changed since we began."""
        changed = {path for path, _ in self._stamps.items() ^ self._stamp().items()}
        return os.path.relpath(min(changed), self._root) if changed else None

    @cached_property
    def packages(self) -> str:
        python = self._interpreter.version, os.stat(self._interpreter.base).st_size
        files = sorted(map(file_digest, self._package_files()))
        return digest(sys.version, sys.platform, python, files)

    @cached_property
    def engine(self) -> str:
        """The code that makes mutants, which `packages` leaves out if it is the project's own."""
        return digest(sorted(map(file_digest, Path(mutants.__path__[0]).glob("*.py"))))

    @cached_property
    def code(self) -> str:
        """The project's Python files alone, which are the same on every machine."""
        return digest([file for file in sorted(self.digests.items()) if file[0].endswith(".py")])

    @cached_property
    def variables(self) -> str:
        volatile = [name for name in os.environ if _VOLATILE.fullmatch(name)]
        pattern = re.compile(os.fsencode(rf"""["'${{]({"|".join(volatile)})\b"""))
        texts = (_text(path) for path in self._stamps if path.endswith(_TEXT))
        named = {os.fsdecode(name) for text in texts for name in pattern.findall(text)}
        ignored = set(volatile) - (named - {"_"})
        return digest(sorted(item for item in os.environ.items() if item[0] not in ignored))

    @cached_property
    def everything(self) -> str:
        return digest(self.packages, self.variables, sorted(self.digests.items()))

    @cached_property
    def digests(self) -> dict[str, str]:
        """Of the project's files. What git ignores is read only up to a limit, smallest first."""
        unversioned: tuple[str, ...] = ("",)
        with contextlib.suppress(NoGitError):
            if Repository.find(self._root):
                unversioned = tuple(ignored(self._root))
        found, room, start = {}, READ_BYTES, len(str(self._root)) + 1
        for path, stamp in sorted(self._stamps.items(), key=lambda item: (item[1][:1], item[0])):
            is_data = bool(stamp) and path[start:].startswith(unversioned)
            room -= max(stamp[0], _BYTES_PER_FILE) if is_data else 0
            found[path[start:]] = str(stamp) if is_data and room < 0 else _own_digest(path)
        return found

    @cached_property
    def _sources(self) -> set[str]:
        """Of editable packages, which `packages` has read."""
        return {os.path.realpath(path) for path in self._package_files() if path.suffix == ".py"}

    def _stamp(self) -> dict[str, tuple[int, ...]]:
        stamps: dict[str, tuple[int, ...]] = {}
        for folder, folders, files in os.walk(self._root):
            links = [name for name in folders if os.path.islink(f"{folder}/{name}")]
            stamps |= {} if folders or files else {folder: ()}
            folders[:] = [
                name
                for name in folders
                if name not in (".git", "node_modules") and not is_left_out(Path(folder, name))
            ]
            for path in (f"{folder}/{name}" for name in (*files, *links) if name != ".git"):
                with contextlib.suppress(OSError):
                    status = os.lstat(path)
                    ours = (status.st_dev, status.st_ino) in self._our_output
                    if not ours and not path.startswith(self._not_inputs):
                        stamps[path] = status.st_size, status.st_ino, status.st_ctime_ns
        return stamps

    def _package_files(self) -> Iterator[Path]:
        """A RECORD lists a package's files with their hashes. An editable package has none."""
        checkouts = {Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
        for folder in map(Path, dict.fromkeys((*sys.path, *self._interpreter.search_path))):
            if folder.resolve() == self._root:
                continue
            for pattern in ("*.dist-info/RECORD", "*.egg-info/PKG-INFO", "*.pth"):
                yield from folder.glob(pattern)
            for origin in folder.glob("*.dist-info/direct_url.json"):
                if b'"editable"' in (text := _text(origin)):
                    checkouts.add(Path(unquote(urlparse(json.loads(text)["url"]).path)))
        for checkout in map(Path.resolve, checkouts):
            if not checkout.is_relative_to(self._root):
                files = (checkout / name for name in walk(checkout) if name.endswith(".py"))
                yield from (file for file in files if not file.is_relative_to(self._root))


def _own_digest(path: str) -> str:
    if os.path.islink(path):
        return digest(os.readlink(path), os.path.isfile(path) and file_digest(path))
    return file_digest(path)


def _stdlib(python: Interpreter) -> str:
    return next((each for each in python.search_path if os.path.exists(f"{each}/os.py")), "/dev")


def _identity(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_dev, status.st_ino


def _text(path: str | Path) -> bytes:
    return Path(path).read_bytes() if os.path.isfile(path) and os.access(path, os.R_OK) else b""
