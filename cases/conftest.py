"""Give each case its target, and each outcome its verdict."""

import sys
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import pytest

from redproof.cases.case_trial import CaseTrial
from redproof.cases.wording import comparison
from redproof.fixtures.adapters import Target, Tools
from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.adapters.target import Habits, with_implied
from redproof.fixtures.provider import ScriptError
from redproof.fixtures.trial import Model, NothingProvedError, Trial, UnsupportedError
from redproof.fixtures.trial.judge import judge
from redproof.reports.cases.results import Verdict
from redproof.reports.cases.words import explain
from redproof.reports.exits import UsageError

HERE = Path(__file__).parent
TARGET = pytest.StashKey[Target]()
SURVEYED = pytest.StashKey[Target]()
TRIAL = pytest.StashKey[Trial]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("redproof")
    group.addoption("--redproof-target", default="reference", help="what the cases run against")
    group.addoption("--redproof-logs", type=Path, help="where to keep the cases' logs")
    group.addoption("--redproof-survey", type=Path, help="the target's tools and habits, if known")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "needs(*can): what the target must claim for this case")
    config.addinivalue_line("markers", "own_temp: the target gets a TMPDIR to itself")
    config.addinivalue_line("markers", "slow: the case runs after the others")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    _breadth_first(items)
    try:
        target = load_target(config.getoption("redproof_target"), ask_version=False)
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    config.stash[TARGET] = target
    if path := config.getoption("redproof_survey"):
        tools, habits = msgspec.json.decode(path.read_bytes(), type=tuple[Tools, Habits])
        config.stash[SURVEYED] = replace(target, tools=tools, unnamed=(), habits=habits)


def _breadth_first(items: list[pytest.Item]) -> None:
    """A case of each promise, then the next of each: `-x` and mutation runs meet a fault early."""
    seen: Counter[Path] = Counter()

    def turn(item: pytest.Item) -> tuple[bool, int]:
        seen[item.path] += 1
        return item.get_closest_marker("slow") is not None, seen[item.path]

    ours = {place: item for place, item in enumerate(items) if item.path.is_relative_to(HERE)}
    for place, item in zip(ours, sorted(ours.values(), key=turn), strict=True):
        items[place] = item


@pytest.fixture(autouse=True)
def target(request: pytest.FixtureRequest) -> Target:
    target = request.config.stash[TARGET]
    needed = [can for mark in request.node.iter_markers("needs") for can in mark.args]
    if missing := [can for can in needed if can not in with_implied(target.can)]:
        pytest.skip(f"needs {', '.join(missing)}")
    return target


@pytest.fixture
def trial(target: Target, tmp_path: Path, request: pytest.FixtureRequest) -> Iterator[Trial]:
    """The running target. After the case, an ordinary task must still succeed on it."""
    if target.adapter is None:
        pytest.skip("needs an adapter")
    if request.config.getoption("redproof_target") != "reference":
        target = _surveyed(target, request)
    own_temp = request.node.get_closest_marker("own_temp") is not None
    forks = request.config.getoption("redproof_target") == "reference" and sys.platform == "linux"
    trial = CaseTrial(target, tmp_path, own_temp=own_temp, forks=forks)
    trial.skips_a_start = "bank" in request.fixturenames  # which starts it, once its file is there
    request.node.stash[TRIAL] = trial
    with trial:
        yield trial


def _surveyed(target: Target, request: pytest.FixtureRequest) -> Target:
    """Once for each process. A failure leaves this case with no verdict; the next tries anew."""
    if SURVEYED not in request.config.stash:
        folder = request.getfixturevalue("tmp_path_factory").mktemp("survey")
        request.node.stash[TRIAL] = first = Trial(replace(target, habits=Habits()), folder)
        with first:
            request.config.stash[SURVEYED] = first.survey()
    return request.config.stash[SURVEYED]


@pytest.fixture
def model(trial: Trial) -> Model:
    return trial.model


def _function(name: str) -> Any:
    @pytest.fixture(name=name)
    def fixture(target: Target) -> object:
        return getattr(target.functions, name) or pytest.skip(f"needs the function {name}")

    return fixture


parse_stream = _function("parse_stream")
parse_text_calls = _function("parse_text_calls")
read_page = _function("read_page")
bad_citations = _function("bad_citations")
is_busy = _function("is_busy")


def pytest_assertrepr_compare(op: str, left: object, right: object) -> list[str]:
    return [comparison(op, left, right)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    trial = item.stash.get(TRIAL, None)
    try:
        yield
    except UnsupportedError as error:
        pytest.skip(f"needs {error}")
    finally:
        if trial and trial.model.lacked:
            pytest.skip(f"needs {trial.model.lacked}")
    if trial:
        trial.ordinary()
        try:
            trial.provider.verify()
        except ScriptError as error:
            raise NothingProvedError(str(error)) from None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    target = item.config.stash[TARGET]
    if isinstance(item, pytest.Function) and (call.when == "call" or call.excinfo):
        name, logs = map(item.config.getoption, ("redproof_target", "redproof_logs"))
        case = judge(item, call, target, item.stash.get(TRIAL, None), name, logs)
        # As text, so that it crosses from an xdist worker.
        vars(report)["redproof_case"] = msgspec.json.encode(case).decode()
        if case.verdict in (Verdict.KNOWN_FAULT, Verdict.BY_DESIGN):
            report.outcome, report.wasxfail = "skipped", case.note
        elif case.verdict is Verdict.NOW_KEPT:
            report.outcome, report.longrepr = "failed", explain(case)
        elif case.finding:
            report.sections.append(("finding", explain(case)))
    return report
