"""Take chance out of a run, so that two runs agree."""

import itertools
import marshal
import random
import sys
import weakref
from typing import Any

import pytest

_seed = random.Random.seed
_unseeded: "dict[int, tuple[weakref.ref[random.Random], str]]" = {}
"""Those that were made at import, and so are shared by the tests."""
_test, _made = "", itertools.count()
get_state, set_state = random.getstate, random.setstate


def fix() -> None:
    """A generator that would be seeded by the system gets a seed that every run repeats."""

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        _unseeded.pop(id(self), None)
        # tempfile's names must not repeat, and no verdict rests on them.
        if a is None and not _is_for_tempfile(sys._getframe(1)):
            a = f"{_test} {next(_made)}"
            if not _test and self is not vars(random)["_inst"]:
                _unseeded[id(self)] = weakref.ref(self), a
        _seed(self, a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    random.seed = vars(random)["_inst"].seed
    random.seed(0)


def _is_for_tempfile(frame: Any) -> bool:
    return bool(frame.f_back and frame.f_back.f_globals.get("__name__") == "tempfile")


def begin_test(name: str) -> None:
    """What a test draws from such a generator then depends on no other test."""
    global _test, _made
    _test, _made = name, itertools.count()
    for reference, first in list(_unseeded.values()):
        if generator := reference():
            _seed(generator, f"{name} {first}")


def packed_state() -> bytes:
    return marshal.dumps(get_state(), 2)


def unpack_state(data: bytes) -> None:
    set_state(marshal.loads(data))


def fix_hypothesis(items: list[pytest.Item]) -> None:
    """The same examples in each run, with no clock, no stored failures and no shrinking."""
    hypothesis: Any = sys.modules.get("hypothesis")
    if hypothesis is None:
        return
    settings = hypothesis.settings
    suppressed = settings.suppress_health_check.fget
    fixed = {
        "database": lambda _: None,
        "deadline": lambda _: None,
        "derandomize": lambda _: True,
        "suppress_health_check": lambda it: (*suppressed(it), hypothesis.HealthCheck.too_slow),
    }
    for name, getter in fixed.items():  # on the class, since a test may bring its own settings
        type.__setattr__(settings, name, property(getter))
    slow = hypothesis.Phase.shrink, hypothesis.Phase.explain
    for function in {id(f): f for item in items if (f := getattr(item, "function", None))}.values():
        if own := getattr(function, "_hypothesis_internal_use_settings", None):
            phases = [phase for phase in own.phases if phase not in slow]
            function._hypothesis_internal_use_settings = settings(own, phases=phases)
