"""Give the functions that already exist a mutant's code, or its default argument."""

import ast
import gc
import linecache
import sys
import warnings
from importlib.machinery import SourceFileLoader
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

from .codes import children, nested
from .modules import Targets
from .wire import NOT_LOADED, Swap

_SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
_UNFIT = "the function cannot be swapped"


def _compiled(source: bytes | str | ast.Module, path: str, flags: int = 0) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code: CodeType = compile(source, path, "exec", flags, dont_inherit=True)
    return code


class _File:
    def __init__(self, path: str, original: bytes) -> None:
        codes = list(nested(_compiled(original, path)))
        self.functions: dict[CodeType, dict[int, FunctionType]] = {code: {} for code in codes}
        self.named: dict[str, list[CodeType]] = {}
        for code in codes:
            self.named.setdefault(code.co_name, []).append(code)
        self.stuck: set[int] = set()
        """First lines of code that is running, or that something has rewritten."""


class LiveFunctions:
    def __init__(self, targets: list[str]) -> None:
        """Made while no mutant is on the disk."""
        self._originals = {path: SourceFileLoader("", path).get_data(path) for path in targets}
        self._targets = Targets(targets)
        self._files: dict[str, _File] = {}
        self._swapped: list[tuple[FunctionType, str, object]] = []
        gc.unfreeze()
        self._search()

    def _search(self) -> None:
        """Among the objects that are not frozen, which in a fork are its own."""
        self._modules = len(sys.modules)
        for item in gc.get_objects():
            kind = type(item)
            if kind is FunctionType:
                code = item.__code__
            elif type(kind) is type and kind in _SUSPENDED:
                code = getattr(item, _SUSPENDED[kind])
            else:
                continue
            if path := self._targets[code.co_filename]:
                if path not in self._files:
                    self._files[path] = _File(path, self._originals[path])
                file = self._files[path]
                if kind is FunctionType and code in file.functions:
                    file.functions[code][id(item)] = item
                else:
                    file.stuck.add(code.co_firstlineno)

    def apply(self, swap: Swap) -> str:
        """Why a swap would not give what a fresh import gives, if it would not."""
        if swap.file not in self._files and len(sys.modules) != self._modules:
            self._search()
        if (file := self._files.get(swap.file)) is None:
            return NOT_LOADED
        first, last = swap.lines
        found = [c for c in file.named.get(swap.name, ()) if first <= c.co_firstlineno <= last]
        if not found or any(first <= line <= last for line in file.stuck):
            return _UNFIT
        old = found[0]
        if swap.default:
            if len(file.functions[old]) != 1:  # a copy has defaults of its own
                return _UNFIT
            (function,) = file.functions[old].values()
            self._set(function, *_with_default(function, *swap.default))
        else:
            pairs = self._live_pairs(file, old, swap, swap.text)
            if any(was.co_freevars != now.co_freevars for was, now in pairs):
                pairs = self._live_pairs(file, old, swap, _keeping_closures(swap.text, old))
            if any(was.co_freevars != now.co_freevars for was, now in pairs):
                return _UNFIT
            for was, now in pairs:
                for function in file.functions[was].values():
                    self._set(function, "__code__", now)
        linecache.cache.pop(swap.file, None)
        return ""

    def undo(self) -> None:
        while self._swapped:
            function, name, value = self._swapped.pop()
            setattr(function, name, value)
            linecache.cache.pop(function.__code__.co_filename, None)

    @staticmethod
    def _live_pairs(
        file: _File, old: CodeType, swap: Swap, source: str | ast.Module
    ) -> list[tuple[CodeType, CodeType]]:
        """The function, and those inside it that have live closures, each with its new code."""
        codes = nested(_compiled(source, swap.file, swap.flags))
        place = old.co_name, old.co_firstlineno
        pairs = [(old, next(c for c in codes if (c.co_name, c.co_firstlineno) == place))]
        for was, now in pairs:  # it grows as we go
            before, after = children(was), children(now)
            if [code.co_name for code in before] == [code.co_name for code in after]:
                pairs += zip(before, after, strict=True)
        return [(was, now) for was, now in pairs if file.functions[was]]

    def _set(self, function: FunctionType, name: str, value: object) -> None:
        self._swapped.append((function, name, getattr(function, name)))
        setattr(function, name, value)


def _with_default(function: Any, slot: int | str, literal: str) -> tuple[str, object]:
    value = ast.literal_eval(literal)
    if isinstance(slot, str):
        return "__kwdefaults__", function.__kwdefaults__ | {slot: value}
    old = function.__defaults__
    return "__defaults__", (*old[:slot], value, *old[slot + 1 :])


def _keeping_closures(text: str, old: CodeType) -> ast.Module:
    """A live function keeps its cells, so its new code must name them all, even if unused."""
    module = ast.parse(text)
    cells = {(code.co_name, code.co_firstlineno): code.co_freevars for code in nested(old)}
    for node in list(ast.walk(module)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = min(part.lineno for part in (node, *node.decorator_list))
            if names := cells.get((node.name, first)):
                node.body += ast.parse(f"if 0: {', '.join(names)}").body
        elif isinstance(node, ast.Lambda) and (names := cells.get(("<lambda>", node.lineno))):
            padded = ast.parse(f"0 if 1 else [{', '.join(names)}]", mode="eval").body
            assert isinstance(padded, ast.IfExp)
            padded.body, node.body = node.body, padded
    return module
