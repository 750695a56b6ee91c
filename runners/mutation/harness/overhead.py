"""Drop pytest's work for each test that no verdict depends on. This uses its private names.

Each shortcut holds for our own session alone, since a test may run pytest in the same process, and
is taken only if no other plugin could tell.
"""

import contextlib
import gc
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import pytest
from _pytest import fixtures, python, runner, skipping, tmpdir
from _pytest.assertion import rewrite
from _pytest.assertion import util as assertion
from _pytest.nodes import Node

from .internals import describe, is_only_ours

_REPORT_HOOKS = (
    "pytest_exception_interact",
    "pytest_runtest_logreport",
    "pytest_runtest_makereport",
)
_ENDS_THE_RUN = pytest.exit.Exception, KeyboardInterrupt
# Nobody reads a fork's progress, summary and cache, but other plugins expect these to exist.
_UNWANTED = {
    "lfplugin": ("pytest_runtest_log", "pytest_sessionfinish"),
    "logging-plugin": ("pytest_runtest_log",),
    "nfplugin": ("pytest_sessionfinish",),
    "terminalreporter": ("pytest_runtest_log", "pytest_sessionfinish"),
}


def cut_overhead(session: pytest.Session) -> None:
    """Once the tests are collected."""
    config = session.config
    for name, hooks in _UNWANTED.items():
        plugin = config.pluginmanager.get_plugin(name)
        for hook in vars(config.pluginmanager.hook).values():
            is_hooked = any(each.plugin is plugin for each in hook.get_hookimpls())
            if hook.name.startswith(hooks) and is_hooked:
                hook._remove_plugin(plugin)
    vars(session)["gethookproxy"] = cache(session.gethookproxy)
    _remember_signatures()
    _remember_packages(config)
    if is_only_ours(config, "pytest_fixture_setup", "pytest_fixture_post_finalizer"):
        _pass_parameters_directly(session)
    if is_only_ours(config, *_REPORT_HOOKS):
        _report_only_trouble(config)
        _keep_capturing(config.pluginmanager.get_plugin("capturemanager"))


def shorten_failures(config: pytest.Config) -> None:
    """Formatting a traceback costs several times as much as a quick test."""
    in_full = Node._repr_failure_py

    def brief(node: Node, excinfo: pytest.ExceptionInfo[BaseException], *a: Any, **k: Any) -> Any:
        ours = node.config is config
        return describe(excinfo.value) if ours else in_full(node, excinfo, *a, **k)

    Node._repr_failure_py = brief  # type: ignore[assignment,method-assign]


def rewrite_without_collecting() -> None:
    """Rewriting a file's assertions makes many objects, and no garbage in cycles."""
    usual = rewrite._rewrite_test

    def rewritten(*arguments: Any) -> Any:
        was_on = gc.isenabled()
        gc.disable()
        try:
            return usual(*arguments)
        finally:
            if was_on:
                gc.enable()

    vars(rewrite)["_rewrite_test"] = rewritten


def skip_comparison_report() -> None:
    assertion._reprcompare = None


def _remember_signatures() -> None:
    """pytest inspects the same function of its own again for each fixture of each test."""
    names, known = vars(fixtures)["getfuncargnames"], dict[object, object]()

    def remembered(function: Any, **options: Any) -> object:
        if options.get("cls") or getattr(function, "__module__", "") != fixtures.__name__:
            return names(function, **options)
        if function.__code__ not in known:
            known[function.__code__] = names(function, **options)
        return known[function.__code__]

    vars(fixtures)["getfuncargnames"] = remembered


def _remember_packages(config: pytest.Config) -> None:
    """Each set-up of a package works out the name of its module again."""
    load = python.importtestmodule
    known = cache(load)
    vars(python)["importtestmodule"] = lambda path, its_config: (
        known if its_config is config and path.name == "__init__.py" else load
    )(path, its_config)


def _pass_parameters_directly(session: pytest.Session) -> None:
    """Each is a fixture that only returns it. One that another fixture asks for is still made."""
    fill = fixtures.TopRequest._fillfixtures

    def filled(request: Any) -> None:
        item = request._pyfuncitem
        if item.session is session and (callspec := getattr(item, "callspec", None)):
            for name, value in callspec.params.items():
                made_by = request._arg2fixturedefs.get(name)
                if (
                    made_by
                    and made_by[-1].func is python.get_direct_param_fixture_func
                    and made_by[-1].scope == "function"
                    and name in item.fixturenames
                ):
                    item.funcargs.setdefault(name, value)
        fill(request)

    fixtures.TopRequest._fillfixtures = filled  # type: ignore[assignment,method-assign]


def _report_only_trouble(config: pytest.Config) -> None:
    """A phase that passes, and was not expected to fail, needs no report."""
    reported, passed = runner.call_and_report, SimpleNamespace(passed=True)
    ours: list[pytest.Item] = []

    def protocol(usual: Callable[..., object], item: pytest.Item, nextitem: object) -> object:
        ours.append(item)  # a plugin that runs the phases by itself reads their reports
        try:
            return usual(item, nextitem)
        finally:
            ours.pop()

    def run_phase(item: pytest.Item, when: Any, log: bool = True, **more: Any) -> object:
        if not ours or ours[-1] is not item:
            return reported(item, when, log, **more)
        hooks, errors = item.ihook, []
        try:
            getattr(hooks, f"pytest_runtest_{when}")(item=item, **more)
        except BaseException as error:
            errors.append(error)
        from_unittest = getattr(item, "_excinfo", None)
        if errors or from_unittest or item.stash.get(skipping.xfailed_key, None):
            call = pytest.CallInfo.from_call(partial(_raise_any, errors), when, _ENDS_THE_RUN)
            report = hooks.pytest_runtest_makereport(item=item, call=call)
            hooks.pytest_runtest_logreport(report=report)
            return report
        item.stash.setdefault(tmpdir.tmppath_result_key, {})[when] = True
        return passed

    for implementation in config.hook.pytest_runtest_protocol.get_hookimpls():
        if implementation.plugin is runner:
            implementation.function = partial(protocol, implementation.function)  # type: ignore[misc]
    vars(runner)["call_and_report"] = run_phase


def _raise_any(errors: list[BaseException]) -> None:
    if errors:
        raise errors.pop()


def _keep_capturing(manager: Any) -> None:
    """Stop and read the capture only after a phase that has used or replaced the streams."""

    @contextlib.contextmanager
    def item_capture(when: str, item: pytest.Item) -> Iterator[None]:
        manager.resume_global_capture()
        out, err = sys.stdout, sys.stderr
        manager.activate_fixture()
        try:
            yield
        finally:
            manager.deactivate_fixture()
            if not (sys.stdout is out and sys.stderr is err and _is_empty(out) and _is_empty(err)):
                manager.suspend_global_capture(in_=False)
                for key, text in zip(
                    ("stdout", "stderr"), manager.read_global_capture(), strict=True
                ):
                    item.add_report_section(when, key, text)
                manager.resume_global_capture()

    if manager is not None and manager.is_globally_capturing():
        manager.item_capture = item_capture
        manager.resume_global_capture()


def _is_empty(stream: Any) -> bool:
    try:
        return not stream.tell()
    except (AttributeError, OSError, ValueError):
        return False
