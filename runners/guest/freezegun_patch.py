"""Make freezegun quick. This uses its private names.

Each freeze sorts the names of every module, only to learn whether they have changed. Here it is
not shown a library's module in which it has found no clock, unless the count of names has changed.
"""

import contextlib
import operator
import sys
from collections.abc import Iterable
from itertools import compress
from types import ModuleType
from typing import Any


def speed_up_freezegun(root: str) -> None:
    api: Any = sys.modules.get("freezegun.api")
    is_known = hasattr(api, "_get_module_attributes_hash") and hasattr(api, "_GLOBAL_MODULES_CACHE")
    if is_known and api.sys is sys:
        api._get_module_attributes_hash = _stamp
        api.sys = _Sys(_Modules(root, api._GLOBAL_MODULES_CACHE))
        if not api.freeze_factories:
            for _ in range(2):  # the second learns which modules hold no clock
                with contextlib.suppress(Exception), api.freeze_time():
                    pass


def _stamp(module: object) -> object:
    names = getattr(module, "__dict__", {})
    return id(module), len(names), next(reversed(names), None)  # a new name comes last


class _Sys:
    def __init__(self, modules: "_Modules") -> None:
        self.modules = modules

    def __getattr__(self, name: str) -> object:
        return getattr(sys, name)


class _Modules:
    def __init__(self, root: str, seen: dict[str, Any]) -> None:
        self._root, self._seen = root, seen
        self._all: list[object] = []
        self._is_settled = False
        self._shown: dict[str, object] = {}
        self._hidden: list[dict[str, Any]] = []
        self._sizes: list[int] = []

    def __getattr__(self, name: str) -> object:
        return getattr(sys.modules, name)

    def items(self) -> Iterable[tuple[str, object]]:
        modules: list[object] = list(sys.modules.values())
        same = len(modules) == len(self._all) and all(map(operator.is_, modules, self._all))
        if not (same and self._is_settled):  # once more when freezegun has seen the new ones
            self._all, self._is_settled = modules, same
            self._sort()
        elif (sizes := list(map(len, self._hidden))) != self._sizes:
            grown = compress(self._hidden, map(operator.ne, sizes, self._sizes))
            self._shown |= {names["__name__"]: sys.modules[names["__name__"]] for names in grown}
            self._sizes = sizes
        return self._shown.items()

    def _sort(self) -> None:
        self._shown, self._hidden = {}, []
        for name, module in list(sys.modules.items()):
            names = vars(module) if type(module) is ModuleType else {}
            if (
                names.get("__name__") == name
                and not str(names.get("__file__")).startswith(self._root)
                and self._seen.get(name) == (_stamp(module), [])
            ):
                self._hidden.append(names)
            else:
                self._shown[name] = module
        self._sizes = list(map(len, self._hidden))
