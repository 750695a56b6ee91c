"""Which modules are loaded, and loading libraries once for many forks."""

import contextlib
import importlib
import os
import sys
import warnings
from collections.abc import Iterable, Sequence

from . import randomness


class _NeedsProject(BaseException):
    """Not an ImportError, which the library might catch and remember."""


def file_of(module: object) -> str:
    """Asked so that a lazy module does not wake."""
    try:
        return str(object.__getattribute__(module, "__dict__").get("__file__") or "")
    except AttributeError:
        return ""


class Targets(dict[str, str]):
    """The target that a file name stands for, through whatever links. "" if none."""

    def __init__(self, targets: Iterable[str]) -> None:
        super().__init__((target, target) for target in targets)
        self._names = {target.rpartition("/")[2] for target in self}

    def __missing__(self, file: str) -> str:
        is_likely = file.rpartition("/")[2] in self._names
        return self.setdefault(file, self.get(os.path.realpath(file), "") if is_likely else "")


def loaded(targets: Iterable[str]) -> list[str]:
    files = map(file_of, list(sys.modules.values()))
    return sorted(set(map(Targets(targets).__getitem__, files)) - {""})


def preload(names: Sequence[str], root: str) -> None:
    """Import these libraries, but none that would import the project."""

    class Fence:
        @staticmethod
        def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> None:
            for finder in sys.meta_path[1:]:
                if spec := finder.find_spec(name, path):
                    if (spec.origin or "").startswith(f"{root}/"):
                        raise _NeedsProject
                    return

    fence, state = Fence(), randomness.get_state()
    sys.meta_path.insert(0, fence)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in names:
            with contextlib.suppress(Exception, SystemExit, _NeedsProject):
                importlib.import_module(name)
    sys.meta_path.remove(fence)
    randomness.set_state(state)
