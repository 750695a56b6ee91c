"""A pytest plugin that says, from inside the run, how each test ended and what was imported.

A copy of this runs in the clean environment, with the project's own pytest and none of redproof.
"""

import importlib.util
import json
import os
import sys
from collections import Counter
from collections.abc import Generator, Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import pytest

VARIABLE = "REDPROOF_PYTEST_LOG"
"""The folder for the logs. It holds `swaps`, from each source to its installed twin."""


class _TwinLoader(SourceFileLoader):
    """Moves a module to its twin only as it runs, since pytest first checks the spec's path."""

    def exec_module(self, module: Any) -> None:
        module.__file__ = module.__spec__.origin = self.path
        if hasattr(module, "__path__"):
            module.__path__ = [os.path.dirname(self.path)]
        super().exec_module(module)


def _load_installed_twins(swaps: dict[str, str]) -> None:
    """pytest's importlib mode loads a package by its path, which goes past the pin."""
    by_path = importlib.util.spec_from_file_location

    def swapped(name: str, location: Any = None, **options: Any) -> Any:
        twin = location and swaps.get(os.path.abspath(location))
        if twin and not options.get("loader"):
            options["loader"] = _TwinLoader(name, twin)
        return by_path(name, location, **options)

    importlib.util.spec_from_file_location = swapped


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    if folder := os.environ.get(VARIABLE):
        _load_installed_twins(json.loads(Path(folder, "swaps").read_bytes()))
        early_config.pluginmanager.register(RunLogger(Path(folder)))


class RunLogger:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._outcomes: dict[str, str] = {}
        self._ended: Counter[str] = Counter()
        self._file = folder / f"{os.getpid()}-{len(os.listdir(folder))}.json"

    def pytest_sessionstart(self, session: Any) -> None:
        self._file.write_text(json.dumps({"worker": hasattr(session.config, "workerinput")}))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, None]:
        # xdist's workers have started by now. A pytest that a test starts is not the suite.
        os.environ.pop(VARIABLE, None)
        yield
        os.environ[VARIABLE] = str(self._folder)

    def pytest_deselected(self, items: Sequence[object]) -> None:
        self._ended["deselected"] += len(items)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._ended["failed" if report.failed else "skipped_files"] += 1

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._outcomes[report.nodeid] = "failed"
        elif self._outcomes.get(report.nodeid) != "failed":
            if hasattr(report, "wasxfail"):
                self._outcomes[report.nodeid] = "xfailed" if report.skipped else "xpassed"
            elif report.skipped or (report.passed and report.when == "call"):
                self._outcomes[report.nodeid] = report.outcome

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        counts = self._ended + Counter(self._outcomes.values())
        # vars() would wake a lazy module.
        spaces = {
            name: object.__getattribute__(module, "__dict__")
            for name, module in sys.modules.copy().items()
            if issubclass(type(module), type(sys))
        }
        files = {name: space.get("__file__") for name, space in spaces.items()}
        log = {
            "worker": hasattr(session.config, "workerinput"),
            "finished": True,
            "counts": counts,
            "collected": session.testscollected,
            "ended": len(self._outcomes),
            "modules": {n: os.path.realpath(f) for n, f in files.items() if isinstance(f, str)},
        }
        self._file.write_text(json.dumps(log))
