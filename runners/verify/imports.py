"""Imports of the shipped code that work only because the tests' tools are installed."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from importlib.metadata import Distribution
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from redproof.runners.verify.wheel import Wheel, module_name

_FOR_DEVELOPERS = re.compile(
    r"\b(test(s|ing)?|dev(el|elop|elopment)?|docs?|lint(ing)?|typ(es|ing)|mypy|ci|qa|cov(erage)?)\b"
)
_HELPS_TESTS = re.compile(r"(^|[._])((py|conf)?test(s|ing)?|fixtures?)($|[._])")
_IMPORTS = re.compile(r"\b(import_module|__import__)$")
_CATCHES = re.compile(r"\b(ImportError|ModuleNotFoundError|(Base)?Exception)\b")
_ASKS_FIRST = re.compile(
    r"TYPE_CHECKING|MYPY|\bsys\.(version|platform|modules|implementation)|\bos\.name|\bplatform\."
    r"|find_spec|\bPY_?\d|(?i:windows|(\b|_)(has|have)_|available|installed)|^False$"
)


class Import(NamedTuple):
    name: str
    line: int
    at_once: bool  # when the module is imported, whatever is called


def undeclared(
    wheel: Wheel, installed: Mapping[str, Distribution], optional: Collection[str]
) -> Iterator[str]:
    """`installed` is all that the tests can import. `optional` names what users may lack."""
    suppliers = _suppliers(installed)
    extras = [extra for extra in wheel.extras if not _FOR_DEVELOPERS.search(extra)]
    declared = _closure(wheel, extras, installed)
    # A package that is declared and not installed may supply any name.
    all_known = declared <= installed.keys() and all(
        canonicalize_name(each.name) in installed
        for each in wheel.requires
        if "extra" not in str(each.marker)
    )
    exempt = {*sys.stdlib_module_names, "__main__", *optional}
    for module, file in wheel.modules.items():
        groups = [
            e.group for e in wheel.entry_points if e.value.partition(":")[0].strip() == module
        ]
        if _HELPS_TESTS.search(module) or "pytest11" in groups:
            continue
        hosts = {re.split(r"[._]", group)[0] for group in groups}  # as in `flake8.extension`
        if "pytest11" in wheel.entry_points.groups:
            hosts |= {"pytest", "_pytest"}
        said = set()
        for name, line, at_once in _unguarded(wheel.tree(file)):
            known = next((each for each in _and_parents(name) if each in suppliers), None)
            top = name.partition(".")[0]
            if top in said or {*_and_parents(name)} & {*exempt, *hosts}:
                continue
            if known and not suppliers[known] & declared:
                source = f"only the tests bring {', '.join(sorted(suppliers[known]))}"
            elif not known and at_once and all_known:
                source = "nothing that the wheel requires supplies it"
            else:
                continue
            said.add(top)
            yield (
                f"{file}:{line} imports `{top}`, and {source}. Declare it as a dependency or in "
                "an extra, or list it in `optional_imports`."
            )


def _suppliers(installed: Mapping[str, Distribution]) -> dict[str, set[str]]:
    """For each module and package, who installs a part of it. Namespaces are shared."""
    found = defaultdict(set)
    for name, each in installed.items():
        for module in filter(None, (module_name(file.as_posix()) for file in each.files or ())):
            for part in _and_parents(module):
                found[part].add(name)
    return found


def _closure(
    wheel: Wheel, extras: Iterable[str], installed: Mapping[str, Distribution]
) -> set[str]:
    """The distributions that users get with the wheel and these extras."""
    waiting = [(wheel.name, extra, not extra) for extra in ("", *extras)]
    seen = set()
    while waiting:
        name, extra, always = item = waiting.pop()
        if item in seen or (name == wheel.name and _FOR_DEVELOPERS.search(extra)):
            continue
        seen.add(item)
        # An extra for a pytest plugin does not excuse the use of what pytest requires.
        if name in installed and (always or name != "pytest"):
            waiting += (
                (canonicalize_name(each.name), canonicalize_name(wanted), always)
                for each in _requires(wheel, installed[name], name)
                if not each.marker or each.marker.evaluate({"extra": extra})
                for wanted in ("", *each.extras)
            )
    return {name for name, _, _ in seen}


def _requires(wheel: Wheel, distribution: Distribution, name: str) -> Iterable[Requirement]:
    return wheel.requires if name == wheel.name else map(Requirement, distribution.requires or [])


def _and_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(len(parts), 0, -1)]


def _module_names(given: ast.expr, tree: ast.AST) -> list[str]:
    """What an import's argument may be. A computed one may be any such string of its file."""
    start = given.values[0] if isinstance(given, ast.JoinedStr) and given.values else given
    start = start.left if isinstance(start, ast.BinOp) else start
    nodes = [start] if isinstance(start, ast.Constant) else ast.walk(tree)
    texts = (str(node.value) for node in nodes if isinstance(node, ast.Constant))
    return [found[1] for text in texts if (found := re.fullmatch(r"(\w[\w.]*)(:[\w.]+)?", text))]


def _unguarded(tree: ast.AST) -> Iterator[Import]:
    """The absolute imports whose failure is neither caught nor ruled out beforehand."""
    waiting = [(tree, True)]
    while waiting:
        node, at_once = waiting.pop()
        children: Iterable[ast.AST] = ast.iter_child_nodes(node)
        match node:
            case ast.Import(names):
                yield from (Import(each.name, node.lineno, at_once) for each in names)
            case ast.ImportFrom(str(module), names, 0):
                yield from (Import(f"{module}.{each.name}", node.lineno, at_once) for each in names)
            case ast.Call(function, [given, *_]) if _IMPORTS.search(ast.unparse(function)):
                is_spelled = isinstance(given, ast.Constant)
                for name in _module_names(given, tree):
                    yield Import(name, node.lineno, at_once and is_spelled)
            case ast.Try(handlers=handlers) if any(
                not each.type or _CATCHES.search(ast.unparse(each.type)) for each in handlers
            ):
                children = node.finalbody
            case ast.With(items) if any(_CATCHES.search(ast.unparse(each)) for each in items):
                children = []
            case ast.If(test) if _ASKS_FIRST.search(ast.unparse(test)):
                children = []
        later = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.If)
        waiting += reversed([(child, at_once and not later) for child in children])
