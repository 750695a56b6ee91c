"""Cut a Python file into the pieces that can change apart: functions, classes and statements."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from redproof.runners.guest.sites import FUNCTIONS, sites

_DOTTED = re.compile(r"[\w.:]{1,200}")
_PLAIN = (ast.Assign, ast.AnnAssign, ast.Expr, ast.Pass)
_MUTABLE = (ast.Call, ast.Dict, ast.DictComp, ast.List, ast.ListComp, ast.Set, ast.SetComp)


class Form(Enum):
    FUNCTION = auto()
    CLASS = auto()
    """Without its methods."""
    IMPORT = auto()
    VALUE = auto()
    """It only gives a name to something."""
    ACTION = auto()
    """It may do anything as its module is imported."""


@dataclass(eq=False)
class Piece:
    path: str
    form: Form
    text: str
    line: int
    defines: set[str]
    mentions: set[str]
    hooks: set[str] = field(default_factory=set)
    """Its decorators and bases, which may register it, so that it runs without being named."""
    owner: "Piece | None" = None
    """Its class."""
    is_public: bool = True
    """Other files may use it by its name."""
    holds_state: bool = False
    """It makes something that one test can change for the next."""
    writes_state: bool = False
    """It assigns to something that is not its own."""


class Module:
    def __init__(self, path: str, text: str, tree: ast.Module) -> None:
        self._path, self._tree, self._lines = path, tree, re.split(r"\r\n?|\n", text)
        self._starts: dict[ast.AST, Piece] = {}
        self.pieces = [Piece(path, Form.VALUE, "", 1, set(), set())]
        for node in tree.body:
            self._add(node, None)

    def owners(self) -> Iterator[tuple[Piece, bool]]:
        """For each site, its piece, and whether it stands for a call of that piece."""
        piece = self.pieces[0]
        for node in sites(self._tree):
            piece = self._starts.get(node, piece)
            yield piece, isinstance(node, ast.arguments)

    def piece_at(self, line: int) -> Piece:
        """The innermost."""
        found = (piece for node, piece in self._starts.items() if line in _numbers(node))
        return [self.pieces[0], *found][-1]

    def _add(self, node: ast.stmt, owner: Piece | None) -> None:
        if isinstance(node, ast.ClassDef):
            return self._add_class(node, owner)
        if isinstance(node, ast.Import | ast.ImportFrom):
            return self._add_imports(node)
        text = "\n".join(self._lines[number - 1] for number in _numbers(node))
        piece = Piece(self._path, Form.FUNCTION, text, node.lineno, set(), _words([node]))
        if isinstance(node, FUNCTIONS):
            piece.defines, piece.hooks, piece.owner = (
                {node.name},
                _words(node.decorator_list),
                owner,
            )
            piece.holds_state, piece.writes_state = "scope" in piece.hooks, _writes(node)
        elif _only_names(node):
            piece.form, piece.defines = Form.VALUE, _defined([node]) or {"__doc__"}
        else:
            piece.form, piece.defines = Form.ACTION, _defined([node])
        piece.holds_state |= _is_mutable([node])
        self._starts[node] = piece
        return self.pieces.append(piece)

    def _add_class(self, node: ast.ClassDef, owner: Piece | None) -> None:
        inner = [each for each in node.body if isinstance(each, (*FUNCTIONS, ast.ClassDef))]
        own = [each for each in node.body if each not in inner]
        numbers = set(_numbers(node)).difference(*map(_numbers, inner))
        text = "\n".join(filter(None, (self._lines[n - 1].rstrip() for n in sorted(numbers))))
        hooks = _words([*node.decorator_list, *node.bases, *node.keywords])
        names = {node.name, *_defined(own)}
        piece = Piece(self._path, Form.CLASS, text, node.lineno, names, hooks | _words(own), hooks)
        piece.owner, piece.holds_state = owner, _is_mutable(own)
        self._starts |= dict.fromkeys([node, *own, *node.decorator_list], piece)
        self.pieces.append(piece)
        for each in inner:
            self._add(each, piece)

    def _add_imports(self, node: ast.Import | ast.ImportFrom) -> None:
        origin = "." * getattr(node, "level", 0) + (getattr(node, "module", None) or "")
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            form = Form.ACTION if name == "*" or origin == "__future__" else Form.IMPORT
            text, words = f"{origin} {alias.name} {name}", f"{origin}.{alias.name}".split(".")
            piece = Piece(self._path, form, text, node.lineno, {name}, set(words))
            piece.is_public = bool(alias.asname) or self._path.endswith("__init__.py")
            self._starts[node] = piece
            self.pieces.append(piece)


def _numbers(node: Any) -> range:
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


def _only_names(statement: ast.stmt) -> bool:
    return isinstance(statement, _PLAIN) and not any(
        isinstance(node, ast.Call)
        or (isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store))
        for node in ast.walk(statement)
    )


def _is_mutable(statements: Iterable[ast.stmt]) -> bool:
    values = (each for each in statements if not isinstance(each, FUNCTIONS))
    return any(isinstance(node, _MUTABLE) for each in values for node in ast.walk(each))


def _writes(function: ast.stmt) -> bool:
    nodes = list(ast.walk(function))
    own = _defined([function]) | {node.arg for node in nodes if isinstance(node, ast.arg)}
    own -= {"cls", *(node.asname or node.name for node in nodes if isinstance(node, ast.alias))}
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            names = (each.id for each in ast.walk(node.value) if isinstance(each, ast.Name))
            if not own.issuperset(names):
                return True
    return any(isinstance(node, ast.Global | ast.Nonlocal) for node in nodes)


def _defined(statements: Iterable[ast.stmt]) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {
        node.id if isinstance(node, ast.Name) else getattr(node, "asname", "") or vars(node)["name"]
        for node in nodes
        if isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.alias))
        or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    }


def _words(trees: Iterable[ast.AST]) -> set[str]:
    """Every name in them. A parameter may name a fixture, and a string what is to be looked up."""
    return {
        word
        for tree in trees
        for node in ast.walk(tree)
        for key in ("id", "attr", "arg", "module", "name", "value")
        if isinstance(value := vars(node).get(key), str) and _DOTTED.fullmatch(value)
        for word in value.replace(":", ".").split(".")
    }
