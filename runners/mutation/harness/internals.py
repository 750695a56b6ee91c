"""Every private name of pytest and its plugins that the harness uses."""

import argparse
import contextlib
import os
import sys
from functools import cache
from typing import Any

import pytest
from _pytest import fixtures
from _pytest.assertion import util as assertion
from _pytest.nodes import Node

MAX_MESSAGE = 300
_HARMLESS = ("_pytest.", "_hypothesis_pytestplugin", "pytest_cov.", "xdist.")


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


def can_fail_at_the_end(config: pytest.Config) -> bool:
    """By a plugin's own check, or by a warning from the last garbage collection."""
    hooks = ("pytest_sessionfinish", "pytest_terminal_summary", "pytest_unconfigure")
    modules = (
        str(implementation.function.__module__)
        for hook in hooks
        for implementation in getattr(config.hook, hook).get_hookimpls()
    )
    if not all(module.startswith(_HARMLESS) for module in modules):
        return True
    if not config.pluginmanager.has_plugin("warnings"):
        return True
    filters = (*config.getini("filterwarnings"), *(config.option.pythonwarnings or ()))
    return any(text.strip().startswith("e") for text in (*filters, *sys.warnoptions))


def speed_up_freezegun(fill_cache: bool = False) -> None:
    """Each freeze sorts the names of every module, only to learn whether they have changed."""
    api: Any = sys.modules.get("freezegun.api")
    if hasattr(api, "_get_module_attributes_hash"):
        api._get_module_attributes_hash = _module_stamp
        if fill_cache and not api.freeze_factories:
            with contextlib.suppress(Exception), api.freeze_time():
                pass


def _module_stamp(module: object) -> object:
    names = getattr(module, "__dict__", {})
    return id(module), len(names), next(reversed(names), None)  # a new name comes last


def make_runnable_again(item: pytest.Item) -> bool:
    """False for kinds of test, such as doctests, that use themselves up."""
    if not isinstance(item, pytest.Function):
        return False
    item._report_sections.clear()
    if item.cls is not None:
        vars(item).pop("_instance", None)
        item._obj = None
    return True


def shorten_failures() -> None:
    """Formatting a traceback costs several times as much as a quick test."""

    def brief(
        _: object, excinfo: pytest.ExceptionInfo[BaseException], *a: object, **k: object
    ) -> str:
        return describe(excinfo.value)

    Node._repr_failure_py = brief  # type: ignore[assignment,method-assign]


def skip_comparison_report() -> None:
    assertion._reprcompare = None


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


def cut_overhead(session: pytest.Session) -> None:
    """Drop, once the tests are collected, work for each test that no verdict depends on."""
    manager = session.config.pluginmanager
    # Nobody reads a fork's progress and summary, but plugins expect these two to exist.
    unwanted = {
        "terminalreporter": ("pytest_runtest_log", "pytest_sessionfinish"),
        "logging-plugin": ("pytest_runtest_log",),
    }
    for name, hooks in unwanted.items():
        plugin = manager.get_plugin(name)
        for caller in (manager.get_hookcallers(plugin) or ()) if plugin else ():
            if caller.name.startswith(hooks):
                caller._remove_plugin(plugin)
    vars(session)["gethookproxy"] = cache(session.gethookproxy)
    # pytest inspects the same function again for each parameter of each test.
    names, known = vars(fixtures)["getfuncargnames"], dict[object, object]()

    def remembered(function: Any, **options: Any) -> object:
        if options.get("cls") or not str(getattr(function, "__module__", "")).startswith(
            "_pytest."
        ):
            return names(function, **options)
        code = getattr(function, "__code__", function)
        return known.get(code) or known.setdefault(code, names(function, **options))

    vars(fixtures)["getfuncargnames"] = remembered
