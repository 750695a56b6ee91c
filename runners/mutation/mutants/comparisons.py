"""Mutants of a comparison, which can act only in the tests that give it a telling value.

`n < 5` and `n <= 5` differ for 5 alone. So the reach pass tries each mutant on the values that the
original is given, and marks a byte when the answers differ or the value is not a plain one.
"""

import ast
import warnings
from collections.abc import Mapping

from redproof.runners.mutation.mutants.candidate import Comparison
from redproof.runners.mutation.mutants.tree import Edit, Tree

_ORDERINGS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
_NAMES = "a", "b"

# Comparing values of exactly these types runs no code of the project's, and changes nothing.
_PLAIN = "int", "str", "bytes", "float", "bool", "bytearray"
# Names of its own, since a test may patch the built-in ones.
PRELUDE = f"""\
import _operator
from builtins import BytesWarning, TypeError, ValueError, type, {", ".join(_PLAIN)}
"""


def comparison_of(
    tree: Tree, node: ast.AST, edit: Edit, numbers: Mapping[ast.AST, int]
) -> Comparison | None:
    """If the edit changes no more than a comparison's literals or its kind of ordering."""
    old = next((outer for outer in tree.lineage(node) if isinstance(outer, ast.Compare)), None)
    if old is None or not (whole := tree.span(old)).holds(edit.span):
        return None
    before, after = tree.text[whole.start : edit.span.start], tree.text[edit.span.end : whole.end]
    new = _parsed(f"({before}{edit.replacement}{after})")
    if not isinstance(new, ast.Compare) or len(new.ops) != len(old.ops):
        return None
    changed = ({type(was), type(now)} for was, now in zip(old.ops, new.ops, strict=True))
    if any(len(kinds) > 1 and not kinds <= _ORDERINGS.keys() for kinds in changed):
        return None  # the opposite answer differs always
    places = _variables(old)
    if not _can_be_watched(old, places) or _variables(new) != places:
        return None
    if any(ast.dump(_operands(old)[at]) != ast.dump(_operands(new)[at]) for at in places):
        return None
    return Comparison(numbers[old], places, _over_names(old, places), _over_names(new, places))


def watcher(name: str, mutants: Mapping[int, Comparison]) -> str:
    """Code that defines a built-in, which marks the mutants' bytes and returns its arguments."""
    first = next(iter(mutants.values()))
    names = _NAMES[: len(first.places)]
    arguments = ", ".join(names)
    lines = [
        f"def watch({arguments}):",
        f" if {' and '.join(map(_is_plain, names))}:",
        "  try:",
        f"   answer = {first.original}",
        *(f"   if ({it.mutated}) is not answer: marks[{at}] = 1" for at, it in mutants.items()),
        f"   return {arguments}",
        "  except (BytesWarning, TypeError, ValueError): pass",
        *(f" marks[{at}] = 1" for at in mutants),
        f" return {arguments}",
        f"builtins.{name} = watch",
    ]
    if len(names) > 1:
        ordering = _parsed(first.original)
        assert isinstance(ordering, ast.Compare)
        lines.append(f"builtins.{name}_ask = _operator.{_ORDERINGS[type(ordering.ops[0])]}")
    return "\n".join(lines) + "\n"


def watched(node: ast.Compare, name: str, places: tuple[int, ...]) -> ast.expr:
    """The comparison, with its values passed through the watcher. It stays in its own frame."""
    operands = _operands(node)
    call = ast.Call(ast.Name(name), [operands[at] for at in places], [])
    if len(places) > 1:
        return ast.Call(ast.Name(f"{name}_ask"), [ast.Starred(call)], [])
    operands[places[0]] = call
    return ast.Compare(operands[0], node.ops, operands[1:])


def _is_plain(name: str) -> str:
    kinds = (f"type({name}) is {kind}" for kind in _PLAIN)
    return f"({' or '.join(kinds)} or {name} is None)"


def _can_be_watched(node: ast.Compare, places: tuple[int, ...]) -> bool:
    """All its variables must be evaluated before any answer is known."""
    kinds = set(map(type, node.ops))
    if places == (0, 1):
        return len(node.ops) == 1 and kinds <= _ORDERINGS.keys()
    return places in ((0,), (1,)) and kinds.isdisjoint((ast.Is, ast.IsNot))


def _operands(node: ast.Compare) -> list[ast.expr]:
    return [node.left, *node.comparators]


def _variables(node: ast.Compare) -> tuple[int, ...]:
    return tuple(at for at, operand in enumerate(_operands(node)) if not _is_literal(operand))


def _is_literal(node: ast.expr) -> bool:
    match node:
        case ast.UnaryOp(ast.USub() | ast.UAdd(), ast.Constant(int() | float())) | ast.Constant():
            return True
        case ast.List(items) | ast.Set(items) | ast.Tuple(items):
            return all(map(_is_literal, items))
    return False


def _over_names(node: ast.Compare, places: tuple[int, ...]) -> str:
    operands = _operands(node)
    for at, name in zip(places, _NAMES, strict=False):
        operands[at] = ast.Name(name)
    return ast.unparse(ast.Compare(operands[0], node.ops, operands[1:]))


def _parsed(text: str) -> ast.expr:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text, mode="eval").body
