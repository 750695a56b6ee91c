"""The wording of exceptions, warnings and log lines. What a program may act on is not wording."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from redproof.runners.guest.sites import FUNCTIONS
from redproof.runners.mutation.mutants.tree import Region, Tree, last_name

_LEVEL = re.compile(
    "a?(critical|debug|error|exception|fatal|info|log|msg|warn|warning)|success|trace"
)
_LOGGER = re.compile(r"(.*_)?(log|logger|logging)", re.IGNORECASE)
_LOGGER_MAKERS = {"getLogger", "get_logger"}
_DERIVING = {"bind", "contextualize", "getChild", "new", "opt", "patch", "unbind"}
_EXCEPTION = re.compile(r"(_*[A-Z]\w*)?(Error|Exception|Warning)")
_MESSAGE_KEYS = {"description", "detail", "hint", "message", "msg", "reason"}
_TEXT_MAKERS = {"_", "dedent", "gettext", "gettext_lazy", "ngettext"}


class Messages:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.logging: list[ast.AST] = []
        """Whole calls, which have no mutant but of their wording."""
        self.wording: list[ast.AST] = []
        self._loggers = {
            alias.asname
            for node in tree.of(ast.ImportFrom)
            for alias in node.names
            if node.module == "loguru" and alias.asname
        }
        for node in tree.of(ast.Assign, ast.AnnAssign):
            if isinstance(node.value, ast.Call) and self._makes_logger(node.value):
                self._loggers.update(
                    map(last_name, getattr(node, "targets", None) or [node.target])
                )
        self._loggers.discard("")  # a target that has no name
        texts = [node.msg for node in tree.of(ast.Assert) if node.msg]
        for call in tree.of(ast.Call):
            texts += self._read(call)
        self.wording += (text for text in texts if not isinstance(text, ast.Name))
        self._follow([text for text in texts if isinstance(text, ast.Name)])

    def _read(self, call: ast.Call) -> Iterator[ast.expr]:
        """Its arguments that are messages. A name among them may yet be something else."""
        name, parent = last_name(call), self._tree.parents[call]
        receiver = getattr(call.func, "value", None)
        if name in _LOGGER_MAKERS:
            self.logging.append(parent if isinstance(parent, ast.Expr) else call)
        elif receiver and (_LEVEL.fullmatch(name) or name in _DERIVING) and self._logs(receiver):
            self.wording += (*call.args, *(keyword.value for keyword in call.keywords))
            yield from call.args[:1]
            if name not in _DERIVING:
                whole = self._tree.parents[parent] if isinstance(parent, ast.Await) else parent
                self.logging.append(whole if isinstance(whole, ast.Expr) else call)
        elif name in ("warn", "add_note", "deprecated"):
            self.wording += (k.value for k in call.keywords if k.arg == "stacklevel")
            yield from self._messages(call, True)
        elif _EXCEPTION.fullmatch(name) or getattr(parent, "exc", None) is call:
            yield from self._messages(call, hasattr(builtins, name) and name != "KeyError")
        elif name == "__init__" and self._is_in_exception(call):
            yield from self._messages(call, False)

    def _messages(self, call: ast.Call, surely: bool) -> Iterator[ast.expr]:
        given = [*call.args, *(k.value for k in call.keywords if k.arg in _MESSAGE_KEYS)]
        texts = [each for each in given if _is_text(each)]
        prose = [each for each in texts if not _is_word(each)]
        # One word may be a code, or the name of a field that the file mentions elsewhere.
        yield from prose or (each for each in texts[:1] if surely or self._is_only_here(each))
        yield from (each for each in given if isinstance(each, ast.Name))

    def _follow(self, names: list[ast.Name]) -> None:
        """As in `msg = "..."`, then `raise E(msg)`: text that is only ever used as a message."""
        if not names:
            return
        tree, wanted, messages = self._tree, {name.id for name in names}, set(names)
        inside = Region(tree, self.wording)
        uses: dict[tuple[str, str], list[ast.Name]] = defaultdict(list)
        for node in tree.of(ast.Name):
            if node.id in wanted:
                uses[node.id, "" if node.id.isupper() else tree.scope(node)].append(node)
        for nodes in uses.values():
            stores = [tree.parents[n] for n in nodes if not isinstance(n.ctx, ast.Load)]
            loads = [n for n in nodes if isinstance(n.ctx, ast.Load)]
            values = [getattr(store, "value", None) for store in stores]
            if (
                any(value and _is_text(value) and not _is_word(value) for value in values)
                and all(value and _is_text(value) for value in values)
                and not messages.isdisjoint(loads)
                and all(n in messages or inside.holds(tree.span(n)) for n in loads)
            ):
                self.wording += (*stores, *loads)

    def _makes_logger(self, call: ast.Call) -> bool:
        return last_name(call) in (*_LOGGER_MAKERS, *_DERIVING) and self._logs(call)

    def _logs(self, node: ast.expr) -> bool:
        name = last_name(node)
        match node:
            case ast.Call(func=ast.Attribute(value=receiver)) if name in _DERIVING:
                return self._logs(receiver)
        return name in self._loggers or name in _LOGGER_MAKERS or bool(_LOGGER.fullmatch(name))

    def _is_in_exception(self, call: ast.Call) -> bool:
        scopes = [n for n in self._tree.lineage(call) if isinstance(n, (*FUNCTIONS, ast.ClassDef))]
        bases = (base for scope in scopes[1:2] for base in getattr(scope, "bases", ()))
        return any(_EXCEPTION.fullmatch(last_name(base)) for base in bases)

    def _is_only_here(self, word: ast.expr) -> bool:
        return vars(word)["value"] not in self._other_words

    @cached_property
    def _other_words(self) -> set[object]:
        parents = self._tree.parents
        constants = self._tree.of(ast.Constant)
        return {n.value for n in constants if not isinstance(parents[parents[n]], ast.Raise)}


def _is_text(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value=str()) | ast.JoinedStr():
            return True
        case ast.BinOp(left=left, right=right, op=ast.Add() | ast.Mod()):
            return _is_text(left) or _is_text(right)
        case ast.IfExp(body=left, orelse=right) | ast.BoolOp(values=[left, *_, right]):
            return _is_text(left) or _is_text(right)
        case ast.Call(func=ast.Attribute(value=text)) if _is_text(text):
            return True
        case _:
            return isinstance(node, ast.Call) and last_name(node) in _TEXT_MAKERS


def _is_word(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and " " not in str(node.value)
