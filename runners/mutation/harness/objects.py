"""Notice what a test leaves changed among the objects that the project's modules can reach."""

import gc
import io
import itertools
import logging
import operator
import random
import re
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from types import (
    CodeType,
    FrameType,
    FunctionType,
    GeneratorType,
    ModuleType,
    TracebackType,
    WrapperDescriptorType,
)
from typing import Any

MAX_OBJECTS = 200_000
_CHUNK = 32
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]+")
_ATOMS = {bool, bytes, complex, float, int, range, str, type(None)}
_FIXED = {tuple, frozenset}
# These keep their own books, which no test depends on.
_TOOLS = (
    "_abc.",
    "_frozen_importlib",
    "_pytest.",
    "freezegun.",
    "hypothesis.",
    "pluggy.",
    "typing.",
)
_PARAMETERS = {"Mark", "ParameterSet"}
_BOOKKEEPING = {
    "__annotations__",
    "__builtins__",
    "__slotnames__",
    "__warningregistry__",
    "last_exc",
    "last_traceback",
    "last_type",
    "last_value",
    "tearDown_exceptions",
}


def _logger_settings(logger: logging.Logger) -> object:
    handlers = [type(it).__name__ for it in logger.handlers if "pytest" not in type(it).__module__]
    return logger.level, logger.disabled, logger.propagate, len(logger.filters), handlers


Peek = Callable[[Any], object]
# State that the garbage collector does not show.
_PEEKS: dict[type, Peek] = {
    GeneratorType: lambda it: it.gi_frame and it.gi_frame.f_lasti,
    io.BytesIO: lambda it: it.closed or (io.BytesIO.tell(it), zlib.crc32(io.BytesIO.getvalue(it))),
    io.StringIO: lambda it: it.closed or (io.StringIO.tell(it), hash(io.StringIO.getvalue(it))),
    itertools.count: itertools.count.__repr__,
    logging.Logger: _logger_settings,
    random.Random: lambda it: hash(random.Random.getstate(it)[1]),
    type(threading.Lock()): lambda it: it.locked(),
    type(threading.RLock()): lambda it: it._is_owned(),
    **{type(iter(kind())): operator.length_hint for kind in (list, tuple, str, dict)},
    type(iter(range(0))): operator.length_hint,
}
_NAMED_PEEKS: dict[str, Peek] = {
    "_queue.SimpleQueue": lambda it: it.qsize(),
    "array.array": zlib.crc32,
    "builtins.bytearray": zlib.crc32,
    "decimal.Context": lambda it: (it.prec, it.rounding),
    "numpy.ndarray": lambda it: zlib.crc32(it.tobytes()),
    "sqlite3.Connection": lambda it: (it.total_changes, it.in_transaction),
}


class Objects:
    def __init__(self, root: str) -> None:
        self._root = root
        # The shared generator is seeded anew in each fork. If a project seeds it, State watches it.
        self._alive: list[object] = [vars(random)["_inst"]]  # kept, so that no id is used twice
        self._numbers = {id(self._alive[0]): 0}
        self._shallow: set[int] = set()
        self._watched: list[object] = []
        self._views: list[list[object]] = []
        self._referents: list[list[object]] = []
        self._chunks: list[tuple[list[object], list[object]]] = []
        self._peeks: list[list[Any]] = []
        self._kinds: dict[int, tuple[str, bool, Peek | None]] = {}

    @property
    def overflowed(self) -> bool:
        return len(self._alive) > MAX_OBJECTS

    def are_all_seen(self) -> bool:
        """False if an iterator is among them: it may have a place that we cannot see."""
        iterators = (item for item in self._alive if hasattr(type(item), "__next__"))
        return not self.overflowed and all(
            type(item).__module__ == "_io" and getattr(item, "closed", False) for item in iterators
        )

    def is_own(self, module: object) -> bool:
        path = namespace(module).get("__file__") if issubclass(type(module), ModuleType) else None
        return isinstance(path, str) and path.startswith(self._root)

    def changes(self, roots: list[object]) -> list[object]:
        """Describe what changed since the last call, and the `roots` that are new.

        Forks of one process describe the same change in the same words.
        """
        words: list[object] = []
        fresh: list[object] = []
        for number, (chunk, before) in enumerate(self._chunks):
            now = gc.get_referents(*chunk)
            if not _same(now, before):
                self._chunks[number] = chunk, now
                for index, watched in enumerate(chunk, number * _CHUNK):
                    words += self._changes_of(index, watched, fresh)
        for index, record in enumerate(self._peeks):
            if (value := _try(record[0], record[1])) != record[2]:
                record[2] = value
                words += (index, value)
        words += (self._word(root, fresh) for root in roots if id(root) not in self._numbers)
        for item in fresh:  # it grows as we go
            if self.overflowed:
                break
            words += self._take_in(item, fresh)
        self._index_chunks()
        return words

    def _changes_of(self, index: int, item: object, fresh: list[object]) -> list[object]:
        if _same(parts := gc.get_referents(item), self._referents[index]):
            return []
        self._referents[index] = parts
        if _same(view := self._view(item), self._views[index]):
            return []
        self._views[index] = view
        return [index, *self._describe(item, view, fresh)]

    def _take_in(self, item: object, fresh: list[object]) -> list[object]:
        name, closed, peek = self._kind(type(item))
        words: list[object] = [name]
        if peek:
            self._peeks.append([peek, item, _try(peek, item)])
            words.append(self._peeks[-1][2])
        if closed:
            return words
        if (parts := self._parts(item)) is not None:
            return words + [self._word(part, fresh) for part in parts]
        view = self._view(item)
        if gc.is_tracked(item) or issubclass(type(item), dict):
            self._watched.append(item)
            self._views.append(view)
            self._referents.append(gc.get_referents(item))
        if not (peek or view) and type(type(item).__repr__) is WrapperDescriptorType:
            # A value made in C, such as a date. An address differs from fork to fork.
            words.append(_ADDRESS.sub(self._number_at, str(_try(repr, item))))
        return words + list(self._describe(item, view, fresh))

    def _number_at(self, address: re.Match[str]) -> str:
        return str(self._numbers.get(int(address[0], 16)))

    def _parts(self, item: Any) -> list[object] | None:
        """What a fixed thing leads to. None for a thing that can change."""
        kind = type(item)
        if kind in _FIXED:
            return list(item)
        if kind is FunctionType:
            if "is_hypothesis_test" in item.__dict__:
                return []
            parts = item.__defaults__, item.__kwdefaults__, item.__closure__, item.__dict__
            return [item.__qualname__, item.__code__.co_firstlineno, *parts]
        if issubclass(kind, ModuleType):
            if not self.is_own(item):
                self._shallow.add(id(namespace(item)))
            return [namespace(item)]
        if issubclass(kind, type):
            (names,) = gc.get_referents(type.__getattribute__(item, "__dict__"))
            module = names.get("__module__")
            own = isinstance(module, str) and self.is_own(sys.modules.get(module))
            return [
                _full_name(item),
                *((names, type.__getattribute__(item, "__bases__")) if own else ()),
            ]
        if kind.__name__ == "Pattern" and kind.__module__ == "re":
            return [item.pattern, item.flags]
        return None

    def _view(self, item: Any) -> list[object]:
        if type(item) is not dict:
            return [part for part in gc.get_referents(item) if part is not type(item)]
        shallow = id(item) in self._shallow
        return [
            part
            for key, value in list(item.items())
            if not (type(key) is str and key in _BOOKKEEPING)
            and not (shallow and (value is None or type(value) is ModuleType or key[:1] == "_"))
            for part in (key, value)
        ]

    def _describe(self, item: object, view: list[object], fresh: list[object]) -> Iterator[object]:
        if id(item) in self._shallow:
            # Another library's module: what counts is only that a name was patched.
            return (repr(part) if type(part) in _ATOMS else id(part) for part in view)
        return iter([len(view), *(self._word(part, fresh) for part in view)])

    def _word(self, item: object, fresh: list[object]) -> object:
        kind = type(item)
        if type(kind) is type and kind in _ATOMS:
            return (kind.__name__, item if kind in (bool, float) else hash(item), item == -1)
        if id(item) not in self._numbers:
            self._numbers[id(item)] = len(self._alive)
            self._alive.append(item)
            fresh.append(item)
        return self._numbers[id(item)]

    def _kind(self, kind: type) -> tuple[str, bool, Peek | None]:
        """Its name, whether to stay out of its instances, and how to see their hidden state."""
        if id(kind) not in self._kinds:
            self._alive.append(kind)
            name = _full_name(kind)
            bases = type.__getattribute__(kind, "__mro__")
            peeks = (
                _NAMED_PEEKS.get(_full_name(base))
                or next((peek for known, peek in _PEEKS.items() if known is base), None)
                for base in bases
            )
            closed = (
                (name.startswith(_TOOLS) and name.rpartition(".")[2] not in _PARAMETERS)
                or name == "unittest.mock._patch"
                or issubclass(kind, CodeType | FrameType | TracebackType | logging.Logger)
            )
            self._kinds[id(kind)] = name, closed, next(filter(None, peeks), None)
        return self._kinds[id(kind)]

    def _index_chunks(self) -> None:
        if self._chunks and (len(self._chunks) - 1) * _CHUNK + len(self._chunks[-1][0]) < len(
            self._watched
        ):
            self._chunks.pop()
        for start in range(len(self._chunks) * _CHUNK, len(self._watched), _CHUNK):
            chunk = self._watched[start : start + _CHUNK]
            self._chunks.append((chunk, gc.get_referents(*chunk)))


def namespace(module: object) -> dict[str, Any]:
    """With no lazy module set off."""
    names: dict[str, Any] = vars(ModuleType)["__dict__"].__get__(module)
    return names


def _full_name(kind: type) -> str:
    module = _try(type.__dict__["__module__"].__get__, kind)
    return (
        f"{module if isinstance(module, str) else ''}.{type.__dict__['__qualname__'].__get__(kind)}"
    )


def _same(these: list[object], those: list[object]) -> bool:
    return len(these) == len(those) and all(map(operator.is_, these, those))


def _try(peek: Peek, item: object) -> object:
    try:
        return peek(item)
    except Exception as error:  # a closed connection, say: that is a state too
        return type(error).__name__
