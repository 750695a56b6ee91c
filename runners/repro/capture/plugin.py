"""A pytest plugin that runs one case, listens to it, and saves a CaseRun."""

import inspect
from collections.abc import Generator
from pathlib import Path

import msgspec
import pytest

from redproof.fixtures.repro.exchange import exchange
from redproof.fixtures.trial import Trial
from redproof.injectors.sweep import LISTENERS
from redproof.reports.cases.results import Case
from redproof.reports.repro.results import Result
from redproof.runners.repro.capture.case_log import Capture, CaseLog
from redproof.runners.repro.capture.case_run import CaseRun
from redproof.runners.repro.capture.functions import logged
from redproof.runners.repro.capture.listener import StepListener

PLAIN_FIXTURES = {"trial", "model", "target", "tmp_path", "data"}  # they start no second service
_WORST_FIRST = [Result.FAILS, Result.NO_VERDICT, Result.PASSES]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--redproof-case", help="the case to run")
    parser.addoption("--redproof-capture", type=Path, help="where to save what became of it")


def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    name = session.config.getoption("redproof_case")
    items[:] = [item for item in items if name in (item.name, item.name.partition("[")[0])]
    session.config.pluginmanager.register(_Capturing(session))


class _Capturing:
    def __init__(self, session: pytest.Session) -> None:
        self._session = session
        self._log = CaseLog(None)
        self._capture: Capture | None = None
        self._exchange = ""
        self._runs: list[CaseRun] = []

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._log.comparisons.append((op, left, right))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Function) -> Generator[None, None, None]:
        trial = item.funcargs.get("trial")
        trial = trial if isinstance(trial, Trial) else None
        log = self._log = CaseLog(trial)
        item.funcargs |= (functions := logged(item.funcargs, log))
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        others = inspect.signature(item.function).parameters.keys() - {*parameters, *functions}
        log.lost += (f"the fixture `{name}`" for name in others - PLAIN_FIXTURES)
        if trial:
            trial.events.listeners.append(StepListener(trial, log))
        LISTENERS.set((log,))
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            self._capture = log.capture(error)
            needs = [can for mark in item.iter_markers("needs") for can in mark.args]
            self._capture.table["needs"] = needs
            self._exchange = exchange(trial, log.first_request) if trial else ""
            raise

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if judged := getattr(report, "redproof_case", None):
            run = CaseRun(msgspec.json.decode(judged, type=Case), self._capture, self._exchange)
            self._runs.append(run)
            self._capture, self._exchange = None, ""
            if run.result is Result.FAILS:
                self._session.shouldstop = "captured"

    def pytest_sessionfinish(self) -> None:
        if self._runs:
            worst = min(self._runs, key=lambda run: _WORST_FIRST.index(run.result))
            saved = self._session.config.getoption("redproof_capture")
            saved.write_bytes(msgspec.json.encode(worst))
