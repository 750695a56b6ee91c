"""A pytest plugin that runs one case, and saves its first failure as a Capture."""

from collections.abc import Generator
from pathlib import Path

import msgspec
import pytest

from redproof.fixtures.trial import Trial
from redproof.fixtures.trial.judge import NothingProvedError, describe
from redproof.injectors.sweep import LISTENERS
from redproof.runners.repro.capture.case_log import CaseLog
from redproof.runners.repro.capture.functions import logged
from redproof.runners.repro.capture.listener import StepListener

LOG = pytest.StashKey[CaseLog]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--redproof-case", help="the case to watch")
    parser.addoption("--redproof-capture", type=Path, help="where to save its failure")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    name = config.getoption("redproof_case")
    items[:] = [item for item in items if name in (item.name, item.name.partition("[")[0])]


def pytest_assertrepr_compare(config: pytest.Config, op: str, left: object, right: object) -> None:
    config.stash[LOG].comparisons.append((op, left, right))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_call(item: pytest.Function) -> Generator[None, None, None]:
    trial = item.funcargs.get("trial")
    trial = trial if isinstance(trial, Trial) else None
    log = item.config.stash[LOG] = CaseLog(trial)
    item.funcargs |= logged(item.funcargs, log)
    if trial:
        trial.events.listeners.append(StepListener(trial, log))
    LISTENERS.set((log,))
    try:
        yield
    except NothingProvedError:
        raise
    except (Exception, pytest.fail.Exception) as error:
        capture = log.capture(error)
        described = describe(item)
        needs = [can for mark in item.iter_markers("needs") for can in mark.args]
        capture.table |= {
            "title": f"Not kept: {described.expected}",
            "promise": described.promise,
            "needs": needs,
        }
        item.config.getoption("redproof_capture").write_bytes(msgspec.json.encode(capture))
        item.session.shouldstop = "captured"
        raise
