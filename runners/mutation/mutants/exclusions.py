"""Code that is not worth mutating: logging, types and docstrings."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator

from redproof.runners.mutation.mutants.tree import FUNCTIONS, Span, Tree

_LEVELS = {"critical", "debug", "error", "exception", "fatal", "info", "log", "warn", "warning"}
_LOGGER = re.compile(r"(.*_)?(log|logger|logging)", re.IGNORECASE)
_LOGGER_MAKERS = {"getLogger", "get_logger"}
_TYPE_MAKERS = {"NewType", "ParamSpec", "TypeVar", "TypeVarTuple"}


class Exclusions:
    def __init__(self, tree: Tree) -> None:
        self._spans: list[Span] = []
        spans = (tree.span(node) for node in _excluded(tree))
        for span in sorted(spans, key=lambda span: (span.start, -span.end)):
            if not (self._spans and self._spans[-1].holds(span)):
                self._spans.append(span)
        self._starts = [span.start for span in self._spans]

    def cover(self, span: Span) -> bool:
        index = bisect_right(self._starts, span.start) - 1
        return index >= 0 and self._spans[index].holds(span)


def _excluded(tree: Tree) -> Iterator[ast.AST]:
    loggers = {
        _name(target)
        for node in tree.nodes
        if isinstance(node, ast.Assign) and _name(node.value) in _LOGGER_MAKERS
        for target in node.targets
    }
    for node in tree.nodes:
        yield from filter(None, (getattr(node, name, None) for name in ("annotation", "returns")))
        yield from getattr(node, "type_params", ())
        match node:
            case ast.Expr(value=ast.Constant()):
                yield node
            case ast.Expr(value=call) | call if _is_logging(call, loggers):
                yield node
            case ast.If(test=test, body=body, orelse=orelse) if _name(test) == "TYPE_CHECKING":
                yield from (test, *body) if orelse else (node,)
            case ast.If(test=ast.UnaryOp(op=ast.Not(), operand=flag) as test, orelse=orelse) if (
                _name(flag) == "TYPE_CHECKING"
            ):
                yield from (test, *orelse)
            case ast.Assign(targets=[ast.Name(id="TYPE_CHECKING")]):
                yield node
            case ast.AnnAssign(annotation=annotation) if _name(annotation) == "TypeAlias":
                yield node
            case ast.Call(func=func) if _name(func) in _TYPE_MAKERS:
                yield node
            case ast.Call(
                func=ast.Name(id="cast")
                | ast.Attribute(value=ast.Name(id="typing" | "t"), attr="cast"),
                args=[kind, _],
            ):
                yield kind
            case ast.Subscript(value=value) if _name(value) == "Literal":
                yield node
            case _ if type(node).__name__ == "TypeAlias" or _is_overload(node):
                yield node


def _name(node: ast.AST) -> str:
    """The last name of `a.b.c` or `a.b.c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", getattr(node, "id", "")))


def _is_overload(node: ast.AST) -> bool:
    return isinstance(node, FUNCTIONS) and "overload" in map(_name, node.decorator_list)


def _is_logging(node: ast.AST, loggers: set[str]) -> bool:
    match node:
        case ast.Call(func=func) if _name(func) in _LOGGER_MAKERS:
            return True
        case ast.Call(func=ast.Attribute(value=receiver, attr=level)) if level in _LEVELS:
            name = _name(receiver)
            return name in loggers or name in _LOGGER_MAKERS or bool(_LOGGER.fullmatch(name))
    return False
