"""Make a file's mutants: propose edits, drop the useless ones, and name the rest."""

import ast
import hashlib
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from types import CodeType

import libcst

from redproof.reports.mutation.model import Mutant, Source
from redproof.runners.guest.codes import nested
from redproof.runners.guest.sites import FUNCTIONS, sites
from redproof.runners.mutation.mutants.candidate import Candidate, Generated
from redproof.runners.mutation.mutants.comments import apply_comments
from redproof.runners.mutation.mutants.defaults import default_of
from redproof.runners.mutation.mutants.exclusions import Exclusions
from redproof.runners.mutation.mutants.flow_operators import flow_edits
from redproof.runners.mutation.mutants.layout import Layout
from redproof.runners.mutation.mutants.mutmut_operators import Mutmut
from redproof.runners.mutation.mutants.places import carrier_of, element_of, site_of
from redproof.runners.mutation.mutants.recipe import WORDING, Operators, Recipe, is_of_kind
from redproof.runners.mutation.mutants.regex_operators import regex_edits
from redproof.runners.mutation.mutants.tree import Edit, Tree, parse, unreadable
from redproof.runners.mutation.mutants.units import Unit, Units, behaviour, changes_scope

MAX_NESTING = 500
# The compiler keeps a literal in these as it is, so another value is surely other code.
_KEEP_LITERALS = (ast.Assign, ast.Call, ast.Dict, ast.List, ast.Return, ast.Tuple, ast.keyword)


def generate(source: Source, recipe: Recipe) -> Generated:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(MAX_NESTING * 20)
    try:
        if _nesting(parse(source)) > MAX_NESTING:
            raise RecursionError
        return _Generator(source, recipe).generated()
    except libcst.ParserSyntaxError as error:
        raise unreadable(source.path, f"LibCST cannot parse line {error.raw_line}") from None
    except SyntaxError as error:
        raise unreadable(source.path, f"line {error.lineno} is not valid: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise unreadable(source.path, f"it nests deeper than {MAX_NESTING} levels") from None
    finally:
        sys.setrecursionlimit(limit)


def _nesting(module: ast.AST) -> int:
    depth, level = 0, [module]
    while level:
        depth, level = depth + 1, [child for node in level for child in ast.iter_child_nodes(node)]
    return depth


@dataclass
class _Original:
    code: CodeType
    warnings: int
    seen: set[int]
    """Hashes of the behaviour of the original and of its mutants so far."""


class _Generator:
    def __init__(self, source: Source, recipe: Recipe) -> None:
        self._source, self._recipe = source, recipe
        self._all = recipe.operators is not Operators.MUTMUT
        layout = Layout(source.text)
        self._tree = Tree(source, layout.fields() if sys.version_info < (3, 12) else ())
        self._mutmut = Mutmut(source.path, layout, self._tree, recipe.patterns)
        self._units = Units(self._tree)
        self._numbers = {node: number for number, node in enumerate(sites(self._tree.module))}
        self._originals: dict[Unit, _Original] = {}
        self._ids: Counter[str] = Counter()
        whole, _ = self._units.module.compile(source.text)
        self._live = {line for code in nested(whole) for *_, line in code.co_lines()}

    def generated(self) -> Generated:
        edits = sorted(self._edits(), key=lambda edit: (edit.span.start, -edit.span.end))
        wanted = (edit for edit in edits if not is_of_kind(edit.operator, self._recipe.disabled))
        found, unmade, added = [], {}, []
        for edit in wanted:
            if edit.unmade:
                unmade[self._id(edit, self._tree.scope(self._tree.innermost(edit.anchor)))] = edit
            elif candidate := self._candidate(edit):
                found.append(candidate)
                added += [candidate.mutant.id] * edit.added
        candidates, faults = apply_comments(self._source, self._tree, found, unmade.values())
        # With fewer operators, a waiver may be for a mutant that was not made.
        return Generated(candidates, faults if self._all else [], list(unmade), added)

    def _edits(self) -> Iterator[Edit]:
        if not self._all:
            yield from self._mutmut.as_mutmut()
            return
        ours = (*flow_edits(self._tree), *regex_edits(self._tree))
        waived = (edit._replace(waiver=self._mutmut.waiver(edit.span)) for edit in ours)
        exclusions = Exclusions(self._tree, self._recipe.operators is Operators.WITH_WORDING)
        yield from filter(None, map(exclusions.sift, (*self._mutmut.everywhere(), *waived)))

    def _candidate(self, edit: Edit) -> Candidate | None:
        tree = self._tree
        node = tree.innermost(edit.anchor)
        site = site_of(tree.lineage(node))
        unit = self._units.around(site)
        if not unit.span.holds(edit.span):
            unit = self._units.module
        statement = next(n for n in tree.lineage(site) if isinstance(n, ast.stmt))
        lines = range(statement.lineno, tree.line(tree.span(statement).end) + 1)
        if self._all and self._live.isdisjoint(lines):
            return None  # the compiler drops this statement
        at_compile_time = False
        if not self._is_plain_literal(edit, node):
            try:
                code, warnings = unit.compile(unit.code(tree.text, edit.span, edit.replacement))
            except (SyntaxError, ValueError):
                return None
            original = self._original(unit)
            if self._all:
                if (known := hash(behaviour(code))) in original.seen:
                    return None
                original.seen.add(known)
            at_compile_time = warnings > original.warnings or changes_scope(original.code, code)
        try:
            edit.replacement.encode(self._source.encoding)
        except UnicodeEncodeError:  # upper case can leave the file's character set
            return None
        scope = tree.scope(node)
        mutant = Mutant(
            self._id(edit, scope),
            self._source.path,
            *edit.span,
            edit.replacement,
            edit.operator,
            scope,
        )
        candidate = Candidate(
            mutant,
            self._numbers[site],
            unit,
            statement.lineno,
            at_compile_time,
            edit.waiver,
            carrier=carrier_of(tree, site),
            element=element_of(tree, node, edit.span),
        )
        if unit.function:
            return candidate
        default = (
            None if unit is self._units.module else default_of(tree, node, edit, self._numbers)
        )
        names = _defined(statement, scope)
        return replace(candidate, names=names, users=self._users(names), default=default)

    def _is_plain_literal(self, edit: Edit, node: ast.AST) -> bool:
        return (
            edit.operator in ("number", "string.wrap", "string.lower", "string.upper")
            and isinstance(node, ast.Constant)
            and isinstance(self._tree.parents[node], _KEEP_LITERALS)
            and "\\" not in edit.replacement
            and edit.replacement != repr(node.value)
        )

    def _original(self, unit: Unit) -> _Original:
        if unit not in self._originals:
            code, warnings = unit.compile(unit.code(self._tree.text))
            self._originals[unit] = _Original(code, warnings, {hash(behaviour(code))})
        return self._originals[unit]

    def _id(self, edit: Edit, scope: str) -> str:
        """Made of what the mutant is, not of where it is, so that it outlasts moved lines."""
        tree, start = self._tree, edit.span.start
        before = tree.text[max(tree.line_start(start), start - 200) : start]
        after = tree.text[start : min(tree.line_end(start), start + 200)].partition("#")[0]
        parts = (before, after, tree.segment(edit.span), edit.replacement)
        operator = edit.operator.removeprefix(f"{WORDING}.")
        key = "\0".join(
            (self._source.path, scope, operator, *("".join(part.split()) for part in parts))
        )
        self._ids[key] += 1
        return hashlib.sha256(f"{key}\0{self._ids[key]}".encode()).hexdigest()[:10]

    def _users(self, names: tuple[str, ...]) -> tuple[int, ...]:
        return tuple(user for name in names for user in self._mentions.get(name, ()))

    @cached_property
    def _mentions(self) -> dict[str, list[int]]:
        tree = self._tree
        mentions: dict[str, list[int]] = {}
        for node in tree.nodes:
            if isinstance(node, FUNCTIONS):
                for word in set(re.findall(r"\w+", tree.segment(tree.span(node)))):
                    mentions.setdefault(word, []).append(self._numbers[node.args])
        return mentions


def _defined(statement: ast.stmt, scope: str) -> tuple[str, ...]:
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    names = [target.id for target in targets if isinstance(target, ast.Name)]
    return tuple(filter(None, [*names, scope.rpartition(".")[2]]))
