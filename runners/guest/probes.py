"""Compile a file so that it marks a byte of a shared map when a site starts to be evaluated.

The result is a checked-hash .pyc with the tree's own positions, so the text and its line numbers
stay as they are. It finds the map by itself, and so reports from any thread or child interpreter,
even one that dies by SIGKILL.
"""

import ast
import contextlib
import gc
import importlib.util
import marshal
import os
import sys
import warnings
from array import array
from collections.abc import Collection, Sequence
from itertools import takewhile
from types import CodeType
from typing import Any

from . import wire
from .internals import as_pytest_would, pytests_cache
from .marks import boot, name_for
from .sites import FUNCTIONS, fields, is_text, must_be_first, sites

FIRST_MARK = 256
"""Python 3.14 keeps smaller numbers out of a function's constants."""
_CHECKED_HASH = (0b11).to_bytes(4, "little")
# Fields in the order of evaluation, as far as each is sure to follow the one before.
_ORDER: dict[type, tuple[str, ...]] = {
    ast.AnnAssign: ("value",),
    ast.Assert: ("test",),
    ast.Assign: ("value",),
    ast.Attribute: ("value",),
    ast.Await: ("value",),
    ast.BinOp: ("left", "right"),
    ast.Call: ("func", "args", "keywords"),
    ast.Expr: ("value",),
    ast.For: ("iter",),
    ast.If: ("test",),
    ast.IfExp: ("test",),
    ast.List: ("elts",),
    ast.Raise: ("exc",),
    ast.Return: ("value",),
    ast.Set: ("elts",),
    ast.Subscript: ("value", "slice"),
    ast.Tuple: ("elts",),
    ast.UnaryOp: ("operand",),
    ast.Yield: ("value",),
    ast.keyword: ("value",),
}
_ANNOTATIONS = ("annotation", "returns", "type_params")
_LOAD = ast.Load()


def compile_with_probes(targets: Sequence[str], order: wire.Probe) -> wire.Probed:
    """A file that this Python cannot compile has no probes, and no sites."""
    gc.disable()
    sys.setrecursionlimit(10_000)
    warnings.simplefilter("ignore")
    files, lines, first = {}, {}, FIRST_MARK
    for path in targets:
        with open(path, "rb") as file:
            source = file.read()
        try:
            prober = _Prober(ast.parse(source), first, order.marks, order.without.get(path, ()))
            code = compile(tree := prober.probed(), path, "exec", dont_inherit=True)
        except (SyntaxError, RecursionError):
            continue
        files[path], lines[path] = (first, prober.marks.tobytes()), prober.lines
        first += len(prober.marks)
        cached = importlib.util.cache_from_source(path)
        os.makedirs(os.path.dirname(cached), exist_ok=True)
        _store(cached, source, code)
        # pytest loads a plugin's modules itself, from a cache of its own.
        with contextlib.suppress(Exception):
            if b"assert" in source:
                code = compile(as_pytest_would(tree, source, path), path, "exec", dont_inherit=True)
            _store(pytests_cache(path), source, code)
    return wire.Probed(files, lines)


def _store(path: str, source: bytes, code: CodeType) -> None:
    with open(path, "wb") as file:
        file.write(importlib.util.MAGIC_NUMBER + _CHECKED_HASH)
        file.write(importlib.util.source_hash(source) + marshal.dumps(code))


class _Prober:
    """Sites that always start together share a probe."""

    def __init__(
        self, module: ast.Module, first: int, marks: str, without: Collection[int]
    ) -> None:
        nodes = sites(module)
        self._module, self._first, self._boot = module, first, boot(marks)
        self._name = name_for(marks)
        self._numbers = {node: number for number, node in enumerate(nodes)}
        self._without = {nodes[number] for number in without}
        self._bound: Collection[str] = ()
        """Names that can be read without fail."""
        self.lines: dict[int, list[int]] = {}
        self.marks = array("i", [wire.UNPROBED]) * len(nodes)

    def probed(self) -> ast.Module:
        module = self._module
        head = len(list(takewhile(lambda node: must_be_first(node, module), module.body)))
        start = ast.parse(self._boot).body[0]
        self._descend(module, None)
        module.body[head:head] = start, self._statement(self._own(module), start)
        return module

    def _own(self, node: ast.AST) -> int:
        number = self._numbers[node]
        self.marks[number] = self._first + number
        return self._first + number

    def _descend(self, node: Any, probe: int | None) -> int | None:
        """Probe the children. `probe` has fired just before them, with nothing that can fail since.

        Returns the probe for which that still holds after the node.
        """
        if isinstance(node, ast.Constant):
            return probe
        if isinstance(node, ast.Name):
            return probe if node.id in self._bound else None
        if isinstance(node, ast.Compare):
            (node.left,), probe = self._place(node.left, probe)
            node.comparators = self._first_then_rest(node.comparators, probe)
        elif isinstance(node, ast.BoolOp):
            node.values = self._first_then_rest(node.values, probe)
        elif isinstance(node, ast.Dict):
            return self._pairs(node, probe)
        elif is_text(node):
            for part in fields(node):
                self._field(part, "value", None, False)
        elif isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.Lambda)):
            self._scope(node)
        elif not isinstance(node, ast.pattern) and type(node).__name__ != "TypeAlias":
            is_plain = isinstance(node, ast.Tuple | ast.List) or getattr(node, "arg", None)
            ordered = _ORDER.get(type(node), ())
            for field in ordered:
                probe = self._field(node, field, probe, True)
            self._other_fields(node, ordered)
            return probe if is_plain and ordered else None
        return None

    def _other_fields(self, node: ast.AST, done: Collection[str]) -> None:
        for field in node._fields:
            if field in _ANNOTATIONS:
                self._calls_in(getattr(node, field, None))
            elif field not in done:
                self._field(node, field, None, False)

    def _scope(self, node: Any) -> None:
        self._other_fields(node, ["body"])
        outer, self._bound = self._bound, _parameters(node)
        self._field(node, "body", None, False)
        self._bound = outer
        if isinstance(node, FUNCTIONS):
            # Shared with no site, and named apart: the observer sets it when defaults are read.
            at = int(must_be_first(node.body[0], node))
            node.body.insert(at, self._statement(self._own(node.args), node.body[0], "_call"))

    def _calls_in(self, annotation: object) -> None:
        """An annotation may be kept as text, and read for its type. Only its calls are probed."""
        if isinstance(annotation, ast.AST):
            for _, value in ast.iter_fields(annotation):
                for place, item in enumerate(value if isinstance(value, list) else [value]):
                    if isinstance(item, ast.Call) and isinstance(value, list):
                        (value[place],), _ = self._place(item, None)
                    else:
                        self._calls_in(item)

    def _pairs(self, node: ast.Dict, probe: int | None) -> int | None:
        for place, key in enumerate(node.keys):
            if key:
                (node.keys[place],), probe = self._place(key, probe)
            (node.values[place],), probe = self._place(node.values[place], probe)
            probe = probe if isinstance(key, ast.Constant) else None  # another may have no hash
        return probe

    def _first_then_rest(self, values: list[ast.expr], probe: int | None) -> list[ast.expr]:
        return [self._place(v, None if i else probe)[0][0] for i, v in enumerate(values)]

    def _field(self, node: ast.AST, field: str, probe: int | None, ordered: bool) -> int | None:
        value = getattr(node, field, None)
        if isinstance(value, ast.AST):
            (placed,), probe = self._place(value, probe)
            setattr(node, field, placed)
        elif isinstance(value, list):
            items = []
            for item in value:
                if isinstance(item, ast.AST) and not (
                    field == "body" and must_be_first(item, node)
                ):
                    several, probe = self._place(item, probe if ordered else None)
                    items += several
                else:
                    items.append(item)
            setattr(node, field, items)
        return probe

    def _place(self, node: Any, probe: int | None) -> tuple[list[Any], int | None]:
        """The nodes that stand in place of `node`."""
        if node in self._without:
            return [node], None
        if node not in self._numbers or isinstance(node, ast.arguments):
            return [node], self._descend(node, probe) if node._fields else probe
        if probe is not None:
            self.marks[self._numbers[node]] = probe
            return [node], self._descend(node, probe)
        after = self._descend(node, mark := self._own(node))
        if isinstance(node, ast.stmt):
            self.lines.setdefault(node.lineno, []).append(mark)
            return [self._statement(mark, node), node], after
        if isinstance(node, ast.match_case):
            # A pattern cannot hold a call, so a case that never matches goes before it.
            at = _place_of(node.pattern)
            never = ast.match_case(ast.MatchAs(**at), self._expression(mark, at), [ast.Pass(**at)])
            return [never, node], after
        at = _place_of(node)
        return [ast.BoolOp(ast.Or(), [self._expression(mark, at), node], **at)], after

    def _statement(self, mark: int, beside: ast.AST, ending: str = "") -> ast.stmt:
        at = _place_of(beside)
        byte = ast.Subscript(
            self._built_in(ending, at), ast.Constant(mark, **at), ast.Store(), **at
        )
        return ast.Assign([byte], self._built_in("_by", at), **at)

    def _expression(self, mark: int, at: Any) -> ast.expr:
        """It is false. Reading the byte first is several times cheaper than the call."""
        number = ast.Constant(mark, **at)
        byte = ast.Subscript(self._built_in("", at), number, _LOAD, **at)
        call = ast.Call(self._built_in("_set", at), [number, self._built_in("_by", at)], [], **at)
        return ast.BoolOp(ast.And(), [ast.UnaryOp(ast.Not(), byte, **at), call], **at)

    def _built_in(self, ending: str, at: Any) -> ast.Name:
        return ast.Name(self._name + ending, _LOAD, **at)


def _place_of(node: Any) -> Any:
    line, column = node.lineno, node.col_offset
    return {"lineno": line, "col_offset": column, "end_lineno": line, "end_col_offset": column}


def _parameters(scope: Any) -> set[str]:
    """Those that nothing in it deletes."""
    if isinstance(scope, ast.ClassDef):
        return set()
    names = {node.arg for node in ast.iter_child_nodes(scope.args) if isinstance(node, ast.arg)}
    for node in ast.walk(scope):
        if isinstance(node, ast.ExceptHandler):
            names.discard(node.name or "")
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Del):
            names.discard(node.id)
    return names
