"""Operators that change one class, anchor or group of a regular expression."""

import ast
import re
import warnings
from collections.abc import Iterator

from redproof.runners.mutation.mutants.tree import Edit, Tree

_MODULES = {"re", "regex"}
_FUNCTIONS = set("compile findall finditer fullmatch match search split sub subn".split())  # noqa: SIM905
_PIECES = r"""
    (?P<set>\[\^?\]?(?:\\.|[^\]\\])*\])
  | (?P<category>\\[dDsSwW])
  | (?P<anchor>[$^]|\\[AZbB])
  | (?P<look>\(\?<?[=!])
  | (?P<group>\((?!\?)|\(\?P<\w+>)
  | \(\?\#[^)]*\) | \(\?\(\w+\) | \\.
"""
_PLAIN = re.compile(_PIECES, re.VERBOSE | re.DOTALL)
_COMMENTED = re.compile(_PIECES + r"| \#[^\n]*", re.VERBOSE | re.DOTALL)


def regex_edits(tree: Tree) -> Iterator[Edit]:
    for literal, verbose in _patterns(tree).items():
        value, span = literal.value, tree.span(literal)
        is_bytes = isinstance(value, bytes)
        pattern = value.decode("latin-1") if isinstance(value, bytes) else str(value)
        verbose = verbose or bool(re.match(r"\s*\(\?[a-z]*x", pattern))
        for piece in (_COMMENTED if verbose else _PLAIN).finditer(pattern):
            if piece.lastgroup:
                operator, text = _changed(piece.lastgroup, piece[0])
                changed = pattern[: piece.start()] + text + pattern[piece.end() :]
                if _compiles(changed, verbose):
                    yield Edit(operator, span, _literal(changed, is_bytes), span)


def _changed(kind: str, piece: str) -> tuple[str, str]:
    match kind:
        case "set":
            return "regex.class", "[" + piece[2:] if piece[1] == "^" else "[^" + piece[1:]
        case "category":
            return "regex.class", piece.swapcase()
        case "anchor":
            return "regex.anchor", ""
        case "look":
            return "regex.group", piece[:-1] + ("!" if piece[-1] == "=" else "=")
    return "regex.group", "(?:"


def _patterns(tree: Tree) -> dict[ast.Constant, bool]:
    """Literals that reach `re` as a pattern, directly or by a name, and whether each is verbose."""
    callees: set[str] = set()
    literals: dict[str, list[ast.expr]] = {}
    for node in tree.nodes:
        match node:
            case ast.Import(names=names):
                modules = (name.asname or name.name for name in names if name.name in _MODULES)
                callees |= {f"{module}.{name}" for module in modules for name in _FUNCTIONS}
            case ast.ImportFrom(module=module, names=names, level=0) if module in _MODULES:
                callees |= {name.asname or name.name for name in names if name.name in _FUNCTIONS}
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ):
                literals.setdefault(name, []).append(value)
    found = {}
    for node in tree.nodes:
        if isinstance(node, ast.Call) and tree.segment(tree.span(node.func)) in callees:
            given = [*node.args[:1], *(k.value for k in node.keywords if k.arg == "pattern")]
            verbose = any(
                getattr(part, "attr", getattr(part, "id", "")) in ("X", "VERBOSE")
                for part in ast.walk(node)
            )
            for first in given:
                for value in literals.get(first.id, []) if isinstance(first, ast.Name) else [first]:
                    if isinstance(value, ast.Constant) and isinstance(value.value, str | bytes):
                        found[value] = verbose
    return found


def _compiles(pattern: str, verbose: bool) -> bool:
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern, re.VERBOSE if verbose else 0)
    except (re.error, Warning):
        return False
    return True


def _literal(pattern: str, is_bytes: bool) -> str:
    if pattern.isascii() and pattern.isprintable() and '"' not in pattern:
        return f'{"rb" if is_bytes else "r"}"{pattern}"'
    return ascii(pattern.encode("latin-1") if is_bytes else pattern)
