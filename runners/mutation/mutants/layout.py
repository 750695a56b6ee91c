"""Where each LibCST node lies in the text. Every private name of LibCST that we use is here.

LibCST's own position metadata and visitors take several times as long as this one pass.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst
from libcst._nodes.internal import CodegenState

from redproof.runners.mutation.mutants.tree import Span

_BLANK = " \t\f\r\n\\"


@dataclass(slots=True)
class Placed:
    node: cst.CSTNode
    parent: "Placed | None"
    indent: list[str]
    first: int
    last: int = 0
    """The node's tokens are `first:last`, with the brackets and white space that it owns."""
    core: tuple[int, int] | None = None
    after: int = 0
    """The index of the first node that is not inside this one."""


class _Recorder(CodegenState):
    def __init__(self, module: cst.Module) -> None:
        super().__init__(module.default_indent, module.default_newline)
        self.nodes: list[Placed] = []
        self.open: Placed | None = None
        self.marked: list[tuple[Placed, int]] = []

    def increase_indent(self, value: str) -> None:
        self.indent_tokens = [*self.indent_tokens, value]

    def decrease_indent(self) -> None:
        self.indent_tokens = self.indent_tokens[:-1]

    def before_codegen(self, node: cst.CSTNode) -> None:
        self.open = Placed(node, self.open, self.indent_tokens, len(self.tokens))
        self.nodes.append(self.open)

    def after_codegen(self, node: cst.CSTNode) -> None:
        assert self.open is not None
        self.open.last, self.open.after = len(self.tokens), len(self.nodes)
        self.open = self.open.parent

    def record_syntactic_position(self, node: cst.CSTNode, **_: object) -> "_Recorder":  # type: ignore[override]
        return self

    def __enter__(self) -> None:
        assert self.open is not None
        self.marked.append((self.open, len(self.tokens)))

    def __exit__(self, *_: object) -> None:
        placed, first = self.marked.pop()
        placed.core = first, len(self.tokens)


class Layout:
    def __init__(self, text: str) -> None:
        self.text = text
        self.module = cst.parse_module(text)
        recorder = _Recorder(self.module)
        self.module._codegen(recorder)
        self.nodes = recorder.nodes
        self.placed = {id(placed.node): placed for placed in self.nodes}
        self._tokens = recorder.tokens
        self._offsets = list(_align(recorder.tokens, text))

    def whole(self, node: cst.CSTNode) -> Span:
        placed = self.placed[id(node)]
        return self._span(placed.first, placed.last)

    def core(self, node: cst.CSTNode) -> Span:
        """The node without the brackets, white space and comments around it."""
        placed = self.placed[id(node)]
        start, end = self._span(*(placed.core or (placed.first, placed.last)))
        text = self.text[start:end]
        start += len(text) - len(text.lstrip(_BLANK))
        return Span(start, start + len(text.strip(_BLANK)))

    def replace(self, node: cst.CSTNode, by: cst.CSTNode) -> tuple[Span, str]:
        """The edit of the text that puts `by` in the place of `node`."""
        state = CodegenState(self.module.default_indent, self.module.default_newline)
        state.indent_tokens = list(self.placed[id(node)].indent)
        by._codegen(state)
        code = "".join(state.tokens)
        whole, core = self.whole(node), self.core(node)
        before, after = self.text[whole.start : core.start], self.text[core.end : whole.end]
        if code.startswith(before) and code[len(before) :].endswith(after):
            return core, code[len(before) : len(code) - len(after)]
        if before.isspace() and after.isspace():
            return core, code.strip()
        return whole, code

    def fields(self) -> list[Span]:
        """The expressions in f-strings."""
        return sorted(
            self.whole(placed.node.expression)
            for placed in self.nodes
            if type(placed.node) is cst.FormattedStringExpression
        )

    def _span(self, first: int, last: int) -> Span:
        end = len(self._tokens)  # a file with no last newline loses its last token
        return Span(self._offsets[min(first, end)], self._offsets[min(last, end)])


def _align(tokens: list[str], text: str) -> Iterator[int]:
    """Each token's offset, then the end. LibCST drops some white space, as in `except E :`."""
    at = 0
    for token in tokens:
        if not text.startswith(token, at):
            if not token.strip(_BLANK):
                yield at
                continue
            at = text.index(token, at)
        yield at
        at += len(token)
    yield at
