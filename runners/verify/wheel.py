"""What a wheel holds, and which source each of its files came from."""

import ast
import hashlib
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from importlib.metadata import PathDistribution
from itertools import takewhile
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from redproof.runners.checkout.files import matches, of_tests


class Wheel:
    def __init__(self, path: Path, sources: Mapping[str, str]) -> None:
        self.path, self._sources = path, sources
        self.digests: dict[str, str] = {}
        """Of the files that go into site-packages, by their path there."""
        self.code: dict[str, bytes] = {}
        """Of the Python files among those, and of the Python scripts."""
        with zipfile.ZipFile(path) as archive:
            for member in archive.namelist():
                name = re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", member)
                if not re.match(r"[^/]+\.(data|dist-info)/|.*/$|.*\.pyc$", name):
                    data = archive.read(member)
                    self.digests[name] = hashlib.sha256(data).hexdigest()
                    if name.endswith(".py"):
                        self.code[name] = data
                elif re.match(r"[^/]+\.data/scripts/.*[^/]$", name):
                    data = archive.read(member)
                    if name.endswith(".py") or re.match(rb"#!.*python", data):
                        self.code[name] = data
            infos = (
                each for each in zipfile.Path(archive).iterdir() if each.name.endswith(".dist-info")
            )
            distribution = PathDistribution(next(infos))
            self.name = canonicalize_name("".join(distribution.metadata.get_all("Name", [])))
            self.requires = [Requirement(line) for line in distribution.requires or []]
            self.extras = [
                *map(canonicalize_name, distribution.metadata.get_all("Provides-Extra", []))
            ]
            self.entry_points = distribution.entry_points
            self.scripts = sorted(self.entry_points.select(group="console_scripts").names)
        self._tests = of_tests(self.digests)

    @cached_property
    def modules(self) -> dict[str, str]:
        """The file of each module by its name, less any tests that are shipped."""
        names = ((module_name(file), file) for file in self.digests if file not in self._tests)
        return {name: file for name, file in names if name}

    @property
    def tops(self) -> list[str]:
        """The outermost modules and regular packages. Those that are private only if all are."""
        outermost = [
            name for name in self.modules if self.modules.keys().isdisjoint(_parents(name))
        ]
        return sorted([name for name in outermost if name[0] != "_"] or outermost)

    @property
    def runnable(self) -> list[str]:
        """The tops that are written for `python -m`."""
        guard = rb"""(?m)^if\s+__name__\s*==\s*['"]__main__['"]"""
        return [
            name
            for name in self.tops
            if f"{name}.__main__" in self.modules
            or (
                not self.modules[name].endswith("__init__.py")
                and re.search(guard, self.code.get(self.modules[name], b""))
            )
        ]

    @cached_property
    def twins(self) -> dict[str, str]:
        """For each file, the source with its name and bytes whose path is most like its own."""
        alike, tests = defaultdict(list), of_tests(self._sources)
        for source, digest in self._sources.items():
            alike[PurePosixPath(source).name, digest, source in tests].append(source)
        twins, unsure = {}, {}
        for file, digest in self.digests.items():
            found = alike[PurePosixPath(file).name, digest, file in self._tests]
            best = max(found, key=lambda each: (_shared_end(file, each), -len(each)), default=None)
            if best and (len(found) == 1 or _shared_end(file, best) >= min(2, file.count("/") + 1)):
                twins[file] = best
            else:
                unsure[file] = found
        # Empty `__init__.py` files are all alike. In a renamed folder, their neighbours tell.
        installed_folders = _installed_folders(twins)
        return twins | {
            file: source
            for file, found in unsure.items()
            for source in found
            if installed_folders.get(PurePosixPath(source).parent) == PurePosixPath(file).parent
        }

    @cached_property
    def installed_folders(self) -> dict[PurePosixPath, PurePosixPath]:
        """For each source folder of a shipped package, its folder in site-packages."""
        return _installed_folders(self.twins)

    def destination(self, source: str) -> str | None:
        """Where a source in a shipped package's folder belongs in site-packages."""
        path = PurePosixPath(source)
        top = next((folder for folder in path.parents if folder in self.installed_folders), None)
        return (self.installed_folders[top] / path.relative_to(top)).as_posix() if top else None

    def source_of(self, file: str) -> str | None:
        """Its twin or, if the build rewrote it, the source that stands in its place."""
        if file in self.twins:
            return self.twins[file]
        end = file.rpartition(".data/scripts/")[2]
        found = (
            source
            for source in self._sources
            if f"/{source}".endswith(f"/{end}") or self.destination(source) == file
        )
        return min(found, key=len, default=None)

    def left_out(self, on_purpose: Collection[str]) -> list[str]:
        """The sources in the shipped packages' folders that are neither shipped nor tests."""
        accounted = of_tests(self._sources) | set(self.twins.values())
        return [
            source
            for source in self._sources
            if source not in accounted
            and not matches(source, on_purpose)
            and (file := self.destination(source))
            and file not in self.digests
        ]

    def tree(self, file: str) -> ast.Module:
        return _parse(self.code.get(file, b""))

    @cached_property
    def strings(self) -> dict[str, str]:
        """Each string of the shipped code, and each part of one between slashes, with its file."""
        return {
            part: file
            for file, node in self.nodes()
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
            for part in node.value.split("/")
        }

    def nodes(self) -> Iterator[tuple[str, ast.AST]]:
        """The syntax of the shipped code, each node with its file."""
        for file in self.modules.values():
            yield from ((file, node) for node in syntax(self.code.get(file, b"")))


def syntax(code: bytes) -> Iterator[ast.AST]:
    return ast.walk(_parse(code))


def _parse(code: bytes) -> ast.Module:
    """Empty, if it does not parse: what imports it will say so."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.parse("")


def imported(node: ast.AST) -> list[str]:
    """The top-level names that a statement imports."""
    if isinstance(node, ast.Import):
        return [alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module and not node.level:
        return [node.module.partition(".")[0]]
    return []


def module_name(file: str) -> str | None:
    found = re.fullmatch(r"([\w/]+?)(/__init__)?(\.py|(\.[\w-]+)?\.so)", file)
    return found[1].replace("/", ".") if found else None


def _installed_folders(twins: Mapping[str, str]) -> dict[PurePosixPath, PurePosixPath]:
    pairs = (
        (PurePosixPath(source).parent, PurePosixPath(file).parent)
        for file, source in twins.items()
        if file.endswith(".py")
    )
    return {top: folder for top, folder in pairs if top.name and folder.name}


def _parents(name: str) -> list[str]:
    return [name[:at] for at, character in enumerate(name) if character == "."]


def _shared_end(first: str, second: str) -> int:
    pairs = zip(first.split("/")[::-1], second.split("/")[::-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
