"""A pytest plugin that runs one case, and saves its first failure as a Capture."""

from collections.abc import Generator
from pathlib import Path

import msgspec
import pytest

from redproof.fixtures.trial import Trial
from redproof.fixtures.trial.judge import NothingProvedError, describe
from redproof.runners.repro.capture.notebook import Notebook
from redproof.runners.repro.capture.spies import Spies

BOOK = pytest.StashKey[Notebook]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--redproof-case", help="the case to watch")
    parser.addoption("--redproof-capture", type=Path, help="where to save its failure")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    name = config.getoption("redproof_case")
    items[:] = [item for item in items if name in (item.name, item.name.partition("[")[0])]


def pytest_assertrepr_compare(config: pytest.Config, op: str, left: object, right: object) -> None:
    config.stash[BOOK].comparisons.append((op, left, right))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_call(item: pytest.Function) -> Generator[None, None, None]:
    trial = item.funcargs.get("trial")
    book = item.config.stash[BOOK] = Notebook(trial if isinstance(trial, Trial) else None)
    with pytest.MonkeyPatch.context() as patch:
        spies = Spies(book, patch)
        spies.on_functions(item.funcargs)
        spies.on_sweeps()
        if book.trial:
            spies.on_trial(book.trial)
        try:
            yield
        except NothingProvedError:
            raise
        except (Exception, pytest.fail.Exception) as error:
            capture = book.capture(item.name, error)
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
