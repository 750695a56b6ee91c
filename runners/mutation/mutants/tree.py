"""A source file's syntax tree, with places as offsets into its text."""

import ast
import io
import re
import tokenize
import warnings
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from redproof.reports.exits import UsageError
from redproof.reports.mutation.model import Source
from redproof.runners.guest.sites import FUNCTIONS

MAX_BYTES = 2 << 20
_WAY_OUT = "Fix it, or leave it out with `exclude` in [tool.redproof]."


class Span(NamedTuple):
    start: int
    end: int

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


class Edit(NamedTuple):
    """A proposed mutant. It counts as executed when the code at `anchor` starts to be evaluated."""

    operator: str
    span: Span
    replacement: str
    anchor: Span
    waiver: str = ""
    argument: Span | None = None
    """The argument that it drops from a call."""
    unmade: bool = False
    """It gets no mutant, but has an id: a waiver or a baseline of version 1 may name it."""
    added: bool = False
    """A baseline of version 1 cannot list it."""


def unreadable(path: str, cause: str) -> UsageError:
    return UsageError(f"{path}: cannot be mutated: {cause}. {_WAY_OUT}")


def read_source(root: Path, path: str) -> Source:
    try:
        with (root / path).open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise unreadable(path, f"it is larger than the limit of {MAX_BYTES >> 20} MiB")
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        return Source(path, data.decode(encoding), encoding)
    except OSError as error:
        raise unreadable(path, str(error.strerror)) from None
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise unreadable(path, f"it is not text in the encoding it declares ({error})") from None


def parse(source: Source) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source.text, source.path)
    except (SyntaxError, ValueError) as error:
        raise unreadable(source.path, f"it is not valid Python: {error}") from None


def last_name(node: ast.AST) -> str:
    """The last name of `a.b.c` or `a.b.c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", getattr(node, "id", "")))


class Tree:
    def __init__(self, source: Source, fields: Sequence[Span] = ()) -> None:
        """`fields` are the true places of f-string expressions, where `ast` gets them wrong."""
        self.text = source.text
        self.module = parse(source)
        self.line_starts = [0, *(match.end() for match in re.finditer(r"\r\n?|\n", self.text))]
        self._spans: dict[ast.AST, Span] = {}
        self._placed: dict[ast.AST, tuple[list[int], list[ast.AST]]] = {}
        if fields:
            self._place_fields(self.module, fields)
        self.nodes = list(ast.walk(self.module))
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    def of(self, *kinds: type[ast.AST]) -> list[Any]:
        """The nodes of these exact types."""
        return [node for kind in kinds for node in self._by_type[kind]]

    @cached_property
    def _by_type(self) -> dict[type, list[ast.AST]]:
        found = defaultdict(list)
        for node in self.nodes:
            found[type(node)].append(node)
        return found

    def span(self, node: ast.AST) -> Span:
        if node not in self._spans:
            self._spans[node] = self._measure(node)
        return self._spans[node]

    def segment(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def line(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def line_start(self, offset: int) -> int:
        return self.line_starts[self.line(offset) - 1]

    def line_end(self, offset: int) -> int:
        """The offset after the line's end of line."""
        line = self.line(offset)
        return self.line_starts[line] if line < len(self.line_starts) else len(self.text)

    def lineage(self, node: ast.AST) -> Iterator[ast.AST]:
        """The node, then its ancestors."""
        yield node
        while node in self.parents:
            node = self.parents[node]
            yield node

    def scope(self, node: ast.AST) -> str:
        """The dotted names of the classes and functions that it is, or is in."""
        scopes = [n.name for n in self.lineage(node) if isinstance(n, (*FUNCTIONS, ast.ClassDef))]
        return ".".join(reversed(scopes))

    def innermost(self, span: Span) -> ast.AST:
        node: ast.AST = self.module
        while True:
            starts, children = self._children(node)
            index = bisect_right(starts, span.start) - 1
            if index < 0 or not self.span(children[index]).holds(span):
                return node
            node = children[index]

    def _children(self, node: ast.AST) -> tuple[list[int], list[ast.AST]]:
        if node not in self._placed:
            children = sorted(_placed_children(node), key=self.span)
            self._placed[node] = [self.span(child).start for child in children], children
        return self._placed[node]

    def _measure(self, node: ast.AST) -> Span:
        if isinstance(node, ast.match_case):
            return Span(self.span(node.pattern).start, self.span(node.body[-1]).end)
        at = vars(node)
        start = self._offset(at["lineno"], at["col_offset"])
        if decorators := at.get("decorator_list"):
            start = self.text.rindex("@", 0, self.span(decorators[0]).start)
        return Span(start, self._offset(at["end_lineno"], at["end_col_offset"]))

    def _offset(self, line: int, utf8_column: int) -> int:
        start = self.line_starts[line - 1]
        head = self.text[start : start + utf8_column]
        return start + (
            utf8_column if head.isascii() else len(head.encode()[:utf8_column].decode())
        )

    def _place_fields(self, node: ast.AST, fields: Sequence[Span]) -> None:
        if not isinstance(node, ast.JoinedStr):
            for child in ast.iter_child_nodes(node):
                self._place_fields(child, fields)
            return
        whole = self.span(node)
        own: list[Span] = []
        # A field that starts where the f-string starts is around it.
        first, last = (bisect_right(fields, (edge + 1, 0)) for edge in (whole.start, whole.end - 1))
        for field in fields[first:last]:
            if not (own and own[-1].holds(field)):
                own.append(field)
        for value, field in zip(_formatted_values(node), own, strict=True):
            # Parse it again behind padding, which puts it at its own line and column.
            column = len(self.text[self.line_start(field.start) : field.start].encode())
            padding = "\n" * (self.line(field.start) - 1) + " " * column
            padding = "(" + (padding if padding[0] == "\n" else padding[1:])
            value.value = ast.parse(f"{padding}{self.segment(field)})", mode="eval").body
            self._spans[value.value] = field
            self._place_fields(value.value, fields)


class Region:
    """The text that some nodes take up."""

    def __init__(self, tree: Tree, nodes: Iterable[ast.AST]) -> None:
        self._spans: list[Span] = []
        for span in sorted(map(tree.span, nodes), key=lambda span: (span.start, -span.end)):
            if not (self._spans and self._spans[-1].holds(span)):
                self._spans.append(span)
        self._starts = [span.start for span in self._spans]

    def holds(self, span: Span) -> bool:
        index = bisect_right(self._starts, span.start) - 1
        return index >= 0 and self._spans[index].holds(span)


def _formatted_values(node: ast.JoinedStr) -> Iterator[ast.FormattedValue]:
    for value in node.values:
        if isinstance(value, ast.FormattedValue):
            yield value
            if isinstance(value.format_spec, ast.JoinedStr):
                yield from _formatted_values(value.format_spec)


def _placed_children(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.JoinedStr):
        yield from (value.value for value in _formatted_values(node))
        return
    for child in ast.iter_child_nodes(node):
        if hasattr(child, "lineno") or isinstance(child, ast.match_case):
            yield child
        else:
            yield from _placed_children(child)
