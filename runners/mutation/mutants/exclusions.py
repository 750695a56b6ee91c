"""Which edits are not worth a mutant: those of types, docstrings, logging and wording."""

import ast
from collections.abc import Iterator

from redproof.runners.guest.sites import FUNCTIONS
from redproof.runners.mutation.mutants.aliases import aliases, rules
from redproof.runners.mutation.mutants.recipe import WORDING
from redproof.runners.mutation.mutants.tree import Edit, Region, Tree, last_name
from redproof.runners.mutation.mutants.wording_operators import Messages

_TYPE_MAKERS = {"NewType", "ParamSpec", "TypeVar", "TypeVarTuple"}


class Exclusions:
    def __init__(self, tree: Tree, wording: bool) -> None:
        self._with_wording = wording
        dead, types = list(_without_effect(tree)), list(_types(tree))
        messages, (rule_calls, remarks) = Messages(tree), rules(tree)
        self._dead, self._types = Region(tree, dead), Region(tree, types)
        self._aliases, self._rules = Region(tree, aliases(tree)), Region(tree, rule_calls)
        self._logging = Region(tree, messages.logging)
        self._wording = Region(tree, (*messages.wording, *remarks))

    def sift(self, edit: Edit) -> Edit | None:
        """The edit, marked with what is to become of it. None if it never was a mutant."""
        # An anchor leaves out the brackets that the edit may include.
        span = edit.span if edit.operator == "finally" else edit.anchor
        is_rule, is_type = self._rules.holds(span), self._types.holds(span)
        if self._dead.holds(span) or (is_type and not is_rule):
            return None
        if self._aliases.holds(span) and not is_rule:
            return edit._replace(unmade=True)
        is_logging = self._logging.holds(span)
        if self._wording.holds(edit.argument or span):
            return edit._replace(
                operator=f"{WORDING}.{edit.operator}",
                unmade=not self._with_wording,
                added=is_type or is_logging,
            )
        return edit._replace(unmade=is_logging, added=is_type) if is_logging or is_type else edit


def _without_effect(tree: Tree) -> Iterator[ast.AST]:
    for node in tree.of(ast.Expr, ast.If, ast.Assign, *FUNCTIONS):
        match node:
            case ast.Expr(value=ast.Constant()):
                yield node
            case ast.If(test=test, body=body, orelse=orelse) if last_name(test) == "TYPE_CHECKING":
                yield from (test, *body) if orelse else (node,)
            case ast.If(test=ast.UnaryOp(op=ast.Not(), operand=flag) as test, orelse=orelse) if (
                last_name(flag) == "TYPE_CHECKING"
            ):
                yield from (test, *orelse)
            case ast.Assign(targets=[ast.Name(id="TYPE_CHECKING")]):
                yield node
            case _ if "overload" in map(last_name, getattr(node, "decorator_list", ())):
                yield node
    for node in tree.of(ast.AnnAssign):
        scopes = (n for n in tree.lineage(node) if isinstance(n, (*FUNCTIONS, ast.ClassDef)))
        if isinstance(next(scopes, None), FUNCTIONS):  # Python never evaluates it
            yield node.annotation


def _types(tree: Tree) -> Iterator[ast.AST]:
    for node in tree.nodes:
        yield from filter(None, (getattr(node, name, None) for name in ("annotation", "returns")))
        yield from getattr(node, "type_params", ())
        match node:
            case ast.AnnAssign(annotation=annotation) if last_name(annotation) == "TypeAlias":
                yield node
            case ast.Call(func=func) if last_name(func) in _TYPE_MAKERS:
                yield node
            case ast.Call(
                func=ast.Name(id="cast")
                | ast.Attribute(value=ast.Name(id="typing" | "t"), attr="cast"),
                args=[kind, _],
            ):
                yield kind
            case ast.Subscript(value=value) if last_name(value) == "Literal":
                yield node
            case _ if type(node).__name__ == "TypeAlias":
                yield node
