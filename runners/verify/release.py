"""What the stages share: the sources, and the wheel and its environment once they exist."""

import ast
import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from redproof.fixtures import plugin
from redproof.reports.receipt.model import Selection
from redproof.runners.checkout.files import is_test_file, of_tests
from redproof.runners.verify.environment import CleanEnvironment
from redproof.runners.verify.linked_tools import linking
from redproof.runners.verify.origins import Index, Origin
from redproof.runners.verify.requirements import parsed
from redproof.runners.verify.secrets import Secrets
from redproof.runners.verify.settings import Settings
from redproof.runners.verify.snapshot import Snapshot
from redproof.runners.verify.wheel import Wheel, imported, syntax
from redproof.runners.verify.work import Work


@dataclass
class Release:
    root: Path
    document: dict[str, Any]
    settings: Settings
    secrets: Secrets
    origins: dict[str, Origin]
    snapshot: Snapshot
    scratch: Path
    wheel: Wheel = field(init=False)
    environment: CleanEnvironment = field(init=False)
    _trees: dict[str, Path] = field(init=False, default_factory=dict)

    def tree(self, work: Work) -> Path:
        """The stage's own copy of the sources."""
        if work.name not in self._trees:
            self._trees[work.name] = self.snapshot.copy(work.folder / "tree")
        return self._trees[work.name]

    @cached_property
    def shared_tree(self) -> Path:
        """The added stages' copy, so that one can use what another made."""
        return self.snapshot.copy(self.scratch / "shared")

    def install(
        self,
        environment: CleanEnvironment,
        work: Work,
        extras: Sequence[str] = (),
        requirements: Sequence[str] = (),
    ) -> None:
        """The wheel with those extras, and more requirements."""
        wanted = [*self.wheel.requires, *parsed(requirements)]
        wheel = f"{self.wheel.path}[{','.join(extras)}]" if extras else str(self.wheel.path)
        constraints = [f"--constraint={file}" for file in self.constraints(work, wanted, extras)]
        cwd = self.tree(work) if requirements else work.empty
        environment.install(work, *constraints, "--", wheel, *requirements, cwd=cwd)

    def constraints(
        self, work: Work, wanted: Sequence[Requirement], extras: Sequence[str] = ()
    ) -> list[Path]:
        """A file that ties each name with an origin of its own to that, if there is any."""
        lines = []
        folder = Path(tempfile.mkdtemp(dir=work.folder))
        for name, origin in self.origins.items():
            if isinstance(origin, Index):
                asked = [
                    f"{name}{each.specifier}"
                    for each in wanted
                    if canonicalize_name(each.name) == name
                    and any(
                        not each.marker or each.marker.evaluate({"extra": e}) for e in ("", *extras)
                    )
                ]
                if not asked:
                    continue
                origin = _download(work, origin, asked, folder / name)
            elif isinstance(origin, Path) and origin.is_dir():
                origin = self._copy_of(origin, work, folder / name)
            lines.append(f"{name} @ {origin.as_uri() if isinstance(origin, Path) else origin}\n")
        (folder / "constraints.txt").write_text("".join(lines), "utf-8")
        return [folder / "constraints.txt"] if lines else []

    def _copy_of(self, project: Path, work: Work, folder: Path) -> Path:
        """pip builds in place, and leaves files there."""
        twin = Path(os.path.normpath(self.tree(work) / os.path.relpath(project, self.root)))
        if twin.is_dir() and not self.root.is_relative_to(project):
            return twin
        return Snapshot(project, Selection(follows_links=True), folder).copy(folder / "tree")

    def with_tools(
        self, work: Work, *names: str, to: CleanEnvironment | None = None
    ) -> contextlib.AbstractContextManager[dict[str, Distribution]]:
        """Link in `names`, and redproof too if the wheel requires it."""
        required = any(
            each.name.lower() == "redproof"
            and (not each.marker or each.marker.evaluate({"extra": ""}))
            for each in self.wheel.requires
        )
        return linking(to or self.environment, work, [*names, *["redproof"] * required])

    @cached_property
    def test_tools(self) -> list[str]:
        """pytest, and redproof if the code imports it, runs it or asks for one of its fixtures."""
        arguments: set[str] = set()
        defined: set[str] = set()
        for source, node in self._nodes():
            named = isinstance(node, ast.Constant) and str(node.value).startswith("redproof")
            if named or "redproof" in imported(node):
                return ["pytest", "redproof"]
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and is_test_file(source):
                defined.add(node.name)
                arguments.update(each.arg for each in (*node.args.args, *node.args.kwonlyargs))
            elif isinstance(node, ast.Call) and "fixture" in getattr(node.func, "attr", ""):
                arguments.update(str(a.value) for a in node.args if isinstance(a, ast.Constant))
        return ["pytest", "redproof"] if (arguments - defined) & _our_fixtures() else ["pytest"]

    @cached_property
    def strings_of_tests(self) -> set[str]:
        """Each part of one between slashes."""
        tests = of_tests(self.snapshot.digests)
        values = (node for source, node in self._nodes() if source in tests)
        texts = (str(node.value) for node in values if isinstance(node, ast.Constant))
        return {part for text in texts for part in text.split("/")}

    def _nodes(self) -> Iterator[tuple[str, ast.AST]]:
        for source in self.snapshot.digests:
            if source.endswith(".py") and (path := self.snapshot.root / source).is_file():
                yield from ((source, node) for node in syntax(path.read_bytes()))


def _download(work: Work, index: Index, requirements: list[str], folder: Path) -> Path:
    """pip cannot keep an index for one package, so that package is fetched first."""
    flat = index.format == "flat"
    where = ["--no-index", f"--find-links={index.url}"] if flat else [f"--index-url={index.url}"]
    words = ("download", "--no-input", "--no-deps", f"--dest={folder}", *where, *requirements)
    work.must("pip", work.tool("pip", *words, cwd=work.empty))
    return next(folder.iterdir())


def _our_fixtures() -> set[str]:
    """Read, since importing the plugin would import pytest."""
    modules = Path(plugin.__file__).parent.glob("*.py")
    return {
        node.name
        for module in modules
        for node in syntax(module.read_bytes())
        if isinstance(node, ast.FunctionDef)
        and any("fixture" in ast.unparse(each) for each in node.decorator_list)
    }
