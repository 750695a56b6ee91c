"""Turn a mutant into the text that goes on disk, and the code that goes into live functions."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType

from redproof.reports.mutation.model import Source
from redproof.runners.mutation.harness import wire
from redproof.runners.mutation.harness.swap import children
from redproof.runners.mutation.mutants.candidate import Candidate
from redproof.runners.mutation.mutants.tree import FUNCTIONS, Span
from redproof.runners.mutation.mutants.units import Unit, behaviour, nested
from redproof.runners.mutation.worker.lab import Variant

Pair = tuple[tuple[int, ...], CodeType, CodeType]


def variant_of(candidate: Candidate, source: Source, root: Path) -> Variant:
    mutant, unit = candidate.mutant, candidate.unit
    files = {source.path: mutant.apply(source.text).encode(source.encoding)}
    if not candidate.is_swappable:
        return Variant(files)
    path = str(root / source.path)
    last = unit.line + len(source.text[unit.span.start : unit.span.end].encode().splitlines()) - 1
    if default := candidate.default:
        value = default.slot, ast.literal_eval(default.literal)
        return Variant(files, wire.Swap(path, default.function, (unit.line, last), [], value))
    old = _original(unit, source.text)
    text = unit.code(source.text, Span(mutant.start, mutant.end), mutant.replacement)
    pairs = list(_changed(old, _function(unit, text, path)))
    if any(was.co_freevars != now.co_freevars for _, was, now in pairs):
        pairs = list(_changed(old, _function(unit, _keeping_closures(text, old), path)))
    codes = [(place, now) for place, _, now in pairs]
    return Variant(files, wire.Swap(path, unit.function, (unit.line, last), codes))


@lru_cache(maxsize=8)
def _original(unit: Unit, text: str) -> CodeType:
    return _function(unit, unit.code(text), "<original>")


def _function(unit: Unit, code: str | ast.Module, path: str) -> CodeType:
    compiled, _ = unit.compile(code, path)
    return next(inner for inner in nested(compiled) if inner.co_qualname == unit.function)


def _changed(old: CodeType, new: CodeType, place: tuple[int, ...] = ()) -> Iterator[Pair]:
    """The function that holds the mutant, and those around it, which make it anew when called."""
    if behaviour(old) != behaviour(new):
        yield place, old, new
        before, after = children(old), children(new)
        if [code.co_name for code in before] == [code.co_name for code in after]:
            for index, pair in enumerate(zip(before, after, strict=True)):
                yield from _changed(*pair, (*place, index))


def _keeping_closures(text: str, old: CodeType) -> ast.Module:
    """A live function keeps its cells, so its new code must name them all, even if unused."""
    module = ast.parse(text)
    cells = {(code.co_name, code.co_firstlineno): code.co_freevars for code in nested(old)}
    for node in list(ast.walk(module)):
        if isinstance(node, FUNCTIONS):
            first = min(part.lineno for part in (node, *node.decorator_list))
            if names := cells.get((node.name, first)):
                node.body += ast.parse(f"if 0: {', '.join(names)}").body
        elif isinstance(node, ast.Lambda) and (names := cells.get(("<lambda>", node.lineno))):
            padded = ast.parse(f"0 if 1 else [{', '.join(names)}]", mode="eval").body
            assert isinstance(padded, ast.IfExp)
            padded.body, node.body = node.body, padded
    return module
