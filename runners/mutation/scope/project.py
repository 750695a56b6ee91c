"""Which files a run mutates, and its account of those that it takes and leaves out."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from redproof.reports.exits import UsageError
from redproof.reports.wording import count, some
from redproof.runners.checkout.configuration import PytestSettings
from redproof.runners.checkout.files import is_left_out, is_test_file, list_files, matches, walk
from redproof.runners.checkout.git import NoGitError, Repository, ignored
from redproof.runners.checkout.scope import BESIDE, Classifier, Kind, own_patterns

MAX_NAMED = 12


@dataclass
class Scope:
    kinds: dict[str, Kind]
    """By each Python file's path. An ignored folder of them is one entry."""
    notes: list[str] = field(default_factory=list)

    def having(self, *kinds: Kind) -> list[str]:
        return sorted(path for path, kind in self.kinds.items() if kind in kinds)

    @property
    def targets(self) -> list[str]:
        return self.having(Kind.PRODUCT)

    def account(self) -> Iterator[str]:
        inside: dict[PurePosixPath, set[Kind]] = defaultdict(set)
        for path, kind in self.kinds.items():
            for folder in PurePosixPath(path).parents[:-1]:
                # A package of migrations has one, as a rule empty.
                is_bare = kind is Kind.PRODUCT and path == f"{folder}/__init__.py"
                inside[folder].update(() if is_bare else (kind,))
        for kind in Kind:
            if not (paths := self.having(kind)):
                continue
            if kind is Kind.PRODUCT:  # what is left out inside its folders is named below
                whole = {f for f, kinds in inside.items() if Kind.UNASKED not in kinds}
                yield f"In scope, {count(len(paths), 'file')}: {_places(paths, whole)}."
            elif kind is Kind.UNASKED:
                yield f"Left out as {kind.value}: {count(len(paths), 'file')}."
            else:
                whole = {folder for folder, kinds in inside.items() if kinds == {kind}}
                yield f"Left out as {kind.value}: {_places(paths, whole)}."
        yield from self.notes


class Project:
    def __init__(self, root: Path, pytest: PytestSettings) -> None:
        self.root, self.pytest = root, pytest
        self._notes, unseen = [], []
        try:
            self.files = list_files(root)
            if Repository.find(root):
                unseen = [path for path in ignored(root) if _holds_python(root, path)]
        except NoGitError:
            self.files = sorted(walk(root))
            self._notes.append("git cannot be run, so the files that it ignores are in scope.")
        bare = (path for path in self.files if "." not in os.path.basename(path))
        linked = (f"{path}/" for path in bare if not (root / path).resolve().is_relative_to(root))
        self.unseen = dict.fromkeys(unseen, Kind.IGNORED)
        """Python that is there, though it is not among the project's files."""
        self.unseen |= {path: Kind.LINK for path in linked if _holds_python(root, path)}
        code = [path for path in self.files if path.endswith(".py")]
        folders = {folder for path in code for folder in PurePosixPath(path).parents[:-1]}
        # Somebody may have committed an environment.
        junk = tuple(f"{f}/" for f in folders if f.name == "node_modules" or is_left_out(root / f))
        self._code = [path for path in code if not path.startswith(junk)]
        self._classifier = Classifier(root, self._code, pytest)

    def scope(
        self, paths: Sequence[str] = (), only: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> Scope:
        """A file that is named outright is always taken, and so is a folder with no product."""
        starts = [locate(self.root, path).relative_to(self.root) for path in paths]
        prefixes = tuple("".join(f"{part}/" for part in start.parts) for start in starts) or ("",)
        kinds = dict.fromkeys(self._code, Kind.UNASKED)
        kinds |= {path: kind for path, kind in self.unseen.items() if path.startswith(prefixes)}
        kinds |= self._classifier.kinds(p for p in self._code if f"{p}/".startswith(prefixes))
        kinds |= {
            path: Kind.PRODUCT
            for prefix in (prefixes if paths else ())
            for path in self._under(prefix, kinds)
        }
        for path in Scope(kinds).targets:
            if (real := os.path.relpath((self.root / path).resolve(), self.root)) != path:
                kinds[path] = Kind.LINK
                kinds |= {} if real.startswith("../") else {real: Kind.PRODUCT}
        for path in Scope(kinds).targets:
            if (only and not matches(path, only)) or matches(path, exclude):
                kinds[path] = Kind.EXCLUDED
        return Scope(kinds, list(self._notes))

    def _under(self, prefix: str, kinds: dict[str, Kind]) -> list[str]:
        if (self.root / prefix).is_file():
            return [prefix[:-1]]
        found = [
            path
            for path, kind in kinds.items()
            if kind in (Kind.PRODUCT, *BESIDE) and _is_under(path, prefix)
        ]
        patterns = [*own_patterns(self.pytest), "tests.py"]
        return found or [
            path
            for path in walk(self.root, prefix)
            if path.endswith(".py") and _is_under(path, prefix) and not is_test_file(path, patterns)
        ]


def locate(root: Path, path: str) -> Path:
    real = (root / path).resolve()
    if not real.exists():
        raise UsageError(f"{path}: no such file or folder. Paths start at {root}.")
    if not real.is_relative_to(root):
        raise UsageError(f"{path} is outside {root}. Run redproof in the project's top folder.")
    if real.is_file() and real.suffix != ".py":
        raise UsageError(f"{path} is not a Python file. Arguments for pytest go after `--`.")
    return real


def hidden_by_compiled(root: Path, targets: Collection[str]) -> Iterator[str]:
    """A note on the modules that Python imports in place of the targets."""
    sources, found = set(targets), []
    for folder in {os.path.dirname(path) for path in targets}:
        for name in os.listdir(root / folder):
            module = re.fullmatch(r"(\w+)(\.[\w-]+)?\.so", name)
            if module and os.path.join(folder, f"{module[1]}.py") in sources:
                found.append(os.path.join(folder, name))
    if found:
        yield (
            f"Compiled, and imported in place of the source: {some(sorted(found))}. No test can "
            "execute a mutant of that source until the compiled module is removed."
        )


def _is_under(path: str, prefix: str) -> bool:
    """And not in a hidden folder there."""
    return path.startswith(prefix) and "/." not in f"/{path.removeprefix(prefix)}"


def _holds_python(root: Path, path: str) -> bool:
    """Only near the top of a folder, which may be vast."""
    if not path.endswith("/"):
        return path.endswith(".py")
    return not is_left_out(root / path) and any((root / path).glob("*.py"))


def _places(paths: list[str], whole: Collection[PurePosixPath]) -> str:
    """Each file by its name, or by the highest of its folders that is among `whole`."""
    groups: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        folders = (f"{each}/" for each in reversed(PurePosixPath(path).parents) if each in whole)
        top, slash, _ = path.partition("/")
        otherwise = f"part of {top}/" if slash and len(paths) > MAX_NAMED else path
        groups[next(folders, otherwise)].append(path)
    names = [f"{top} ({len(inner)})" if inner[1:] else inner[0] for top, inner in groups.items()]
    more = f" and {count(len(names) - MAX_NAMED, 'other')}" if names[MAX_NAMED:] else ""
    return ", ".join(names[:MAX_NAMED]) + more
