"""Mutants of a literal default argument, which can be given to a function that already exists."""

import ast
from collections.abc import Mapping

from redproof.runners.guest.sites import FUNCTIONS
from redproof.runners.mutation.mutants.candidate import Default
from redproof.runners.mutation.mutants.tree import Edit, Tree


def default_of(
    tree: Tree, node: ast.AST, edit: Edit, numbers: Mapping[ast.AST, int]
) -> Default | None:
    """For a node that is in no function's body."""
    lineage = list(tree.lineage(node))
    at = next((n for n, outer in enumerate(lineage) if isinstance(outer, ast.arguments)), 0)
    if not at or not isinstance(function := lineage[at + 1], FUNCTIONS):
        return None
    value, arguments = lineage[at - 1], function.args
    slots: dict[ast.AST | None, int | str] = {old: n for n, old in enumerate(arguments.defaults)}
    names = (argument.arg for argument in arguments.kwonlyargs)
    slots |= zip(arguments.kw_defaults, names, strict=True)
    whole = tree.span(value)
    # The compiler renames a method's keyword that starts with two underscores.
    if value not in slots or str(slots[value]).startswith("__") or not whole.holds(edit.span):
        return None
    before, after = tree.text[whole.start : edit.span.start], tree.text[edit.span.end : whole.end]
    literal = f"({before}{edit.replacement}{after})"
    try:
        # A list or a dict, which has no hash, is one object for all calls.
        hash((ast.literal_eval(value), ast.literal_eval(literal)))
    except (SyntaxError, TypeError, ValueError):
        return None
    return Default(numbers[arguments], function.name, slots[value], literal)
