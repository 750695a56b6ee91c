"""Operators that break control flow the way bugs in agent runtimes do."""

import ast
from collections.abc import Iterator

from redproof.runners.mutation.mutants.tree import Edit, Span, Tree

_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)


def flow_edits(tree: Tree) -> Iterator[Edit]:
    for node in tree.nodes:
        match node:
            case ast.If() if _is_guard(tree, node):
                # Removing it is the same mutant as forcing it false.
                yield _removed("guard", tree.span(node), tree.span(node.test))
                yield _forced(tree, node.test, True)
            case ast.If(test=test) | ast.match_case(guard=ast.expr() as test):
                yield from (_forced(tree, test, value) for value in (True, False))
            case ast.comprehension(ifs=tests):
                yield from (_forced(tree, test, value) for test in tests for value in (True, False))
            case ast.While(test=test):
                # Forced true it would only loop for ever, which says nothing about the tests.
                yield _forced(tree, test, False)
            case ast.Expr(value=ast.Call() | ast.Await(value=ast.Call())):
                yield _removed("call", tree.span(node), tree.span(node))
            case ast.Raise():
                yield _removed("raise", tree.span(node), tree.span(node))
            case ast.Await():
                span = tree.span(node)
                yield Edit("await", span, tree.segment(span).removeprefix("await").lstrip(), span)
            case ast.Try(finalbody=[_, *_] as body) | ast.TryStar(finalbody=[_, *_] as body):
                first = tree.span(body[0])
                yield _removed("finally", Span(first.start, tree.span(body[-1]).end), first)


def _is_guard(tree: Tree, node: ast.If) -> bool:
    is_elif = tree.text.startswith("elif", tree.span(node).start)
    return not node.orelse and not is_elif and isinstance(node.body[-1], _EXITS)


def _removed(operator: str, span: Span, anchor: Span) -> Edit:
    return Edit(operator, span, "pass", anchor)


def _forced(tree: Tree, test: ast.expr, value: bool) -> Edit:
    span = tree.span(test)
    text = str(value)
    if any(isinstance(node, ast.NamedExpr) for node in ast.walk(test)):
        text = f"({tree.segment(span)}) {'or' if value else 'and'} {value}"  # keep the name bound
    if tree.text[span.start - 1].isalpha():
        text = " " + text
    return Edit(f"condition.{str(value).lower()}", span, text, span)
