"""The private names of pytest and its plugins that a verdict needs. Shortcuts are elsewhere."""

import argparse
import contextlib
import os
import sys
from collections.abc import Set
from typing import Any

import pytest

MAX_MESSAGE = 300
_HARMLESS = (
    "_hypothesis_pytestplugin",
    "_pytest.",
    "pytest_cov.",
    "redproof.fixtures.plugin.",
    "xdist.",
    f"{__package__}.",
)


def tame_options(options: argparse.Namespace, temp: str) -> None:
    """Switch off what would spread, reorder or judge a run, or write outside the copy."""
    changes: dict[str, object] = {
        "basetemp": f"{temp}/pytest",
        "cov_source": [],
        "dist": "no",
        "distload": False,
        "failedfirst": False,
        "lf": False,
        "newfirst": False,
        "log_file": os.devnull,
        "looponfail": False,
        "maxfail": 0,
        "numprocesses": 0,
        "stepwise": False,
        "tx": [],
        "usepdb": False,
        "xmlpath": None,
    }
    for name in ("randomly_seed", "random_order_seed"):
        if str(getattr(options, name, "")).startswith("default"):
            changes[name] = 1 if name == "randomly_seed" else "default:1"
    vars(options).update({name: value for name, value in changes.items() if name in options})


def keeps_files_whole(options: argparse.Namespace) -> bool:
    """Whether xdist would keep neighbouring tests in one process."""
    return getattr(options, "dist", "no") not in ("no", "load", "worksteal")


def tame_hypothesis(items: list[pytest.Item]) -> None:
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


def is_property_test(item: pytest.Item) -> bool:
    """Hypothesis also draws the literals of the source, so its examples change with a mutant."""
    return hasattr(getattr(item, "function", None), "is_hypothesis_test")


def is_only_ours(config: pytest.Config, *hooks: str) -> bool:
    """Whether these hooks are used only by plugins that are known to change no outcome there."""
    return all(
        str(implementation.function.__module__).startswith(_HARMLESS)
        for hook in hooks
        for implementation in getattr(config.hook, hook).get_hookimpls()
    )


def can_fail_at_the_end(config: pytest.Config) -> bool:
    """By a plugin's own check, or by a warning from the last garbage collection."""
    hooks = ("pytest_sessionfinish", "pytest_terminal_summary", "pytest_unconfigure")
    if not is_only_ours(config, *hooks):
        return True
    if not config.pluginmanager.has_plugin("warnings"):
        return True
    filters = (*config.getini("filterwarnings"), *(config.option.pythonwarnings or ()))
    return any(text.strip().startswith("e") for text in (*filters, *sys.warnoptions))


def keep_sets(metafunc: pytest.Metafunc, nodes: Set[str]) -> bool:
    """Drop a function's other parameter sets, if these are all found by their ids."""
    function = metafunc.definition.nodeid
    kept = [call for call in metafunc._calls if f"{function}[{call.id}]" in nodes]
    if found := len(kept) == len(nodes):
        metafunc._calls = kept
    return found


def make_runnable_again(item: pytest.Item) -> bool:
    """False for kinds of test, such as doctests, that use themselves up."""
    if not isinstance(item, pytest.Function):
        return False
    item._report_sections.clear()
    if item.cls is not None:
        vars(item).pop("_instance", None)
        item._obj = None
    return True


def tear_down(session: pytest.Session) -> bool:
    """The fixtures that were kept for a test that will not run. False if that fails."""
    try:
        session._setupstate.teardown_exact(None)
    except BaseException:
        return False
    return True


def describe(error: BaseException) -> str:
    # A project's own __str__ may be mutated, and must not run as if a test had called it.
    first = error.args[0] if error.args else ""
    text = first[:MAX_MESSAGE].strip().partition("\n")[0] if type(first) is str else ""
    return f"{type(error).__name__}: {text}".removesuffix(": ")


def fixtures_of(item: pytest.Item) -> list[pytest.FixtureDef[object]]:
    """Including those that it asked for while it ran."""
    return list(getattr(getattr(item, "_request", None), "_fixture_defs", {}).values())


def empty_capture(config: pytest.Config) -> None:
    """Forks share the files that hold captured output, and a killed one leaves them full."""
    capture = getattr(config.pluginmanager.get_plugin("capturemanager"), "_global_capturing", None)
    for stream in ("out", "err"):
        with contextlib.suppress(AttributeError):
            file = getattr(capture, stream).tmpfile
            file.seek(0)
            file.truncate()
