"""Give the functions that already exist a mutant's code, or its default argument."""

import gc
import linecache
import os
import warnings
from collections.abc import Iterator
from functools import cache
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import cast

from .wire import Swap

_SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}


def children(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for child in children(code):
        yield from _nested(child)


class _File:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):
            module = compile(file.read(), path, "exec", dont_inherit=True)
        self.functions: dict[CodeType, list[FunctionType]] = {code: [] for code in _nested(module)}
        self.named: dict[str, list[CodeType]] = {}
        for code in self.functions:
            self.named.setdefault(code.co_qualname, []).append(code)
        self.stuck: set[int] = set()
        """First lines of code that is running, or that something has rewritten."""
        self.names: set[str] = set()


class LiveFunctions:
    def __init__(self, targets: list[str]) -> None:
        self._files: dict[str, _File] = {}
        self._swapped: list[tuple[FunctionType, str, object]] = []
        wanted, real = set(targets), cache(os.path.realpath)
        for item in gc.get_objects():
            kind = type(item)
            if kind is FunctionType:
                code = item.__code__
            elif type(kind) is type and kind in _SUSPENDED:
                code = getattr(item, _SUSPENDED[kind])
            else:
                continue
            if (path := real(code.co_filename)) in wanted:
                if path not in self._files:
                    self._files[path] = _File(path)
                file = self._files[path]
                file.names.add(code.co_filename)
                if kind is FunctionType and code in file.functions:
                    file.functions[code].append(item)
                else:
                    file.stuck.add(code.co_firstlineno)

    def has(self, path: str) -> bool:
        return path in self._files

    def apply(self, swap: Swap) -> bool:
        """False if a swap would not give what a fresh import gives."""
        file = self._files.get(swap.file)
        if file is None:
            return True  # nothing of it is loaded, and the mutant is on disk
        first, last = swap.lines
        outermost = [
            c for c in file.named.get(swap.function, ()) if first <= c.co_firstlineno <= last
        ]
        if len(outermost) != 1 or any(first <= line <= last for line in file.stuck):
            return False
        for path, new in swap.codes:
            old = outermost[0]
            for index in path:
                old = children(old)[index]
            for function in file.functions[old]:
                if new.co_freevars != old.co_freevars:
                    return False
                self._set(function, "__code__", new)
        if swap.default:
            for function in file.functions[outermost[0]]:
                self._set(function, *_with_default(function, *swap.default))
        for name in file.names:
            linecache.cache.pop(name, None)
        return True

    def undo(self) -> None:
        while self._swapped:
            function, name, value = self._swapped.pop()
            setattr(function, name, value)
            linecache.cache.pop(function.__code__.co_filename, None)

    def _set(self, function: FunctionType, name: str, value: object) -> None:
        self._swapped.append((function, name, getattr(function, name)))
        setattr(function, name, value)


def _with_default(function: FunctionType, slot: int | str, value: object) -> tuple[str, object]:
    if isinstance(slot, str):
        return "__kwdefaults__", cast(dict[str, object], function.__kwdefaults__) | {slot: value}
    old = cast(tuple[object, ...], function.__defaults__)
    return "__defaults__", (*old[:slot], value, *old[slot + 1 :])
