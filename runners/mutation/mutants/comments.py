"""Waivers in comments: `# redproof: waive REASON`, or `# redproof: waive[KIND, ...] REASON`."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, replace

from redproof.reports.exits import UsageError
from redproof.reports.mutation.model import Source
from redproof.runners.mutation.mutants.candidate import Candidate
from redproof.runners.mutation.mutants.recipe import KINDS, is_of_kind
from redproof.runners.mutation.mutants.tree import Tree

_OURS = re.compile(r"#\s*redproof\s*:", re.IGNORECASE)
_WAIVER = re.compile(
    r"\s*waive\b\s*(?:\[(?P<kinds>[^\]]*)\])?[\s:,-]*(?P<reason>.*)", re.IGNORECASE
)


@dataclass(frozen=True)
class _Waiver:
    place: str
    lines: range
    kinds: list[str]
    reason: str


def apply_comments(
    source: Source, tree: Tree, candidates: list[Candidate]
) -> tuple[list[Candidate], list[str]]:
    """The candidates with their waivers, and a fault for each waiver that matches none."""
    candidates, faults = list(candidates), []
    for waiver in _waivers(source, tree) if _OURS.search(source.text) else ():
        matched = False
        for index, candidate in enumerate(candidates):
            mutant = candidate.mutant
            if tree.line(mutant.start) in waiver.lines and is_of_kind(
                mutant.operator, waiver.kinds
            ):
                candidates[index], matched = replace(candidate, waiver=waiver.reason), True
        if not matched:
            faults.append(f"the waiver at {waiver.place} matches no mutant")
    return candidates, faults


def _waivers(source: Source, tree: Tree) -> Iterator[_Waiver]:
    for token in tokenize.generate_tokens(io.StringIO(source.text, newline=None).readline):
        if token.type != tokenize.COMMENT or not (ours := _OURS.search(token.string)):
            continue
        line, place = token.start[0], f"{source.path}:{token.start[0]}"
        found = _WAIVER.match(token.string, ours.end())
        if not found or not found["reason"].strip():
            raise UsageError(f"{place}: a waiver needs a reason. Write `# redproof: waive REASON`.")
        kinds = re.findall(r"[^\s,]+", (found["kinds"] or "").lower())
        for kind in kinds:
            if not any(is_of_kind(known, [kind]) for known in KINDS):
                raise UsageError(f"{place}: no operator `{kind}`. There are: {', '.join(KINDS)}.")
        alone = token.line.lstrip().startswith("#")
        lines = _next_statement(tree, line) if alone else range(line, line + 1)
        yield _Waiver(place, lines, kinds or list(KINDS), found["reason"].strip())


def _next_statement(tree: Tree, line: int) -> range:
    """The lines of the statement or clause below a comment. Inside brackets, the next line."""
    at = tree.line_starts[line - 1]
    spans = [
        tree.span(n)
        for n in tree.nodes
        if isinstance(n, ast.stmt | ast.ExceptHandler | ast.match_case)
    ]
    code = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE).search(tree.text, at)
    below = tree.line(code.end() - 1) if code else 0
    ends = [tree.line(span.end) for span in spans if tree.line(span.start) == below]
    return range(below, max(ends, default=below) + 1)
