"""Compile the function or statement around a mutant on its own: a whole file takes too long."""

import __future__

import ast
import opcode
import warnings
from dataclasses import dataclass
from itertools import pairwise
from types import CodeType

from redproof.runners.guest.codes import nested
from redproof.runners.guest.sites import FUNCTIONS
from redproof.runners.mutation.mutants.tree import Span, Tree

_LOADS = frozenset(opcode.hasconst)


@dataclass(frozen=True, slots=True)
class Unit:
    """Whole lines of a file, and a header that gives them their classes."""

    span: Span
    line: int
    last_line: int
    header: str
    flags: int
    function: str
    """The qualified name of the function that the unit is, or "" if it runs at import."""
    has_while: bool = False

    def code(self, text: str, edit: Span | None = None, replacement: str = "") -> str:
        start, end = self.span
        cut = edit or Span(end, end)
        padding = "\n" * (self.line - 1 - self.header.count("\n"))
        return padding + self.header + text[start : cut.start] + replacement + text[cut.end : end]

    def compile(self, code: str | ast.Module, path: str = "<unit>") -> tuple[CodeType, int]:
        """The compiled code, and how many warnings the compiler gave."""
        with warnings.catch_warnings(record=True, action="always") as given:
            return compile(code, path, "exec", self.flags, dont_inherit=True), len(given)


class Units:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._known: dict[tuple[ast.AST, bool], Unit] = {}
        self._flags = 0
        for node in tree.module.body:
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                for name in node.names:
                    self._flags |= getattr(getattr(__future__, name.name, 0), "compiler_flag", 0)
        self.module = Unit(Span(0, len(tree.text)), 1, len(tree.line_starts), "", self._flags, "")

    def around(self, node: ast.AST) -> Unit:
        path = list(self._tree.lineage(node))[-2::-1]
        chosen, in_body = path[0], False
        for parent, child in pairwise(path):
            if isinstance(parent, FUNCTIONS):
                chosen, in_body = parent, isinstance(child, ast.stmt)
                break
            if isinstance(parent, ast.ClassDef) and isinstance(child, ast.stmt):
                chosen = child
        if (chosen, in_body) not in self._known:
            self._known[chosen, in_body] = self._make(chosen, in_body)
        return self._known[chosen, in_body]

    def _make(self, node: ast.AST, in_body: bool) -> Unit:
        tree = self._tree
        start, end = tree.span(node)
        classes = [n for n in tree.lineage(tree.parents[node]) if isinstance(n, ast.ClassDef)][::-1]
        header = "if 1:\n" if self._indent([*classes, node][0]) else ""
        for outer in classes:
            parameters = ", ".join(p.name for p in getattr(outer, "type_params", ()))
            header += (
                f"{self._indent(outer)}class {outer.name}{parameters and f'[{parameters}]'}:\n"
            )
        name = ".".join(vars(n)["name"] for n in (*classes, node)) if in_body else ""
        span = Span(tree.line_start(start), tree.line_end(end))
        has_while = any(isinstance(inner, ast.While) for inner in ast.walk(node))
        unit = Unit(span, tree.line(start), tree.line(end), header, self._flags, name, has_while)
        try:
            unit.compile(unit.code(tree.text))
        except SyntaxError:  # it shares a line with another statement
            return self.module
        return unit

    def _indent(self, node: ast.AST) -> str:
        start = self._tree.span(node).start
        return self._tree.text[self._tree.line_start(start) : start]


def behaviour(code: CodeType) -> tuple[object, ...]:
    """Equal for code that differs only in lines, columns and constants that it never loads."""
    constants = list(code.co_consts)
    if len(constants) < 256:  # beyond that, an index takes several instructions
        steps = zip(code.co_code[::2], code.co_code[1::2], strict=True)
        used = {index for operation, index in steps if operation in _LOADS}
        is_docstring = constants and isinstance(constants[0], str)
        constants = [c for n, c in enumerate(constants) if n in used or (is_docstring and not n)]
    return (
        code.co_code,
        code.co_exceptiontable,
        code.co_flags,
        code.co_names,
        code.co_varnames,
        code.co_freevars,
        *(behaviour(c) if isinstance(c, CodeType) else repr(c) for c in constants),
    )


_KIND = 0x20 | 0x80 | 0x200  # generator, coroutine, asynchronous generator


def changes_scope(original: CodeType, mutated: CodeType) -> bool:
    """Whether a function lost its last `yield` or its last assignment to a name that it reads.

    Such a mutant has an effect even where the mutated code is never executed.
    """
    before, after = list(nested(original)), list(nested(mutated))
    if len(before) != len(after):  # a lambda or a comprehension went with the mutant
        before, after = ([c for c in codes if c.co_name[0] != "<"] for codes in (before, after))
    for old, new in zip(before, after, strict=False):
        if old.co_qualname != new.co_qualname:
            continue
        lost = {*old.co_varnames, *old.co_cellvars} - {*new.co_varnames, *new.co_cellvars}
        if (old.co_flags ^ new.co_flags) & _KIND or not lost.isdisjoint(
            name for code in nested(new) for name in (*code.co_names, *code.co_freevars)
        ):
            return True
    return False
