"""A pytest plugin that writes down each case's verdict as it arrives, and reading those back.

A run is whole only if it says how many cases it selected, and each of them has a verdict.
"""

from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

from redproof.reports.cases.results import Case
from redproof.reports.wording import encodable


class RunEnding(msgspec.Struct):
    selected: int
    lost: list[str]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--redproof-verdicts", type=Path, help="the file to append verdicts to")


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):  # xdist passes the workers' reports on
        config.pluginmanager.register(Collector(config.getoption("redproof_verdicts")))


class Collector:
    def __init__(self, verdicts: Path) -> None:
        self._verdicts = verdicts
        self._lost: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if case := getattr(report, "redproof_case", None):
            with self._verdicts.open("a", encoding="utf-8") as file:
                file.write(case + "\n")
        elif report.failed:
            self._lost.append(f"{report.nodeid}: {report.longreprtext}")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._lost.append(f"{report.nodeid}: {report.longreprtext}")

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        ending = RunEnding(session.testscollected, list(map(encodable, self._lost)))
        self._verdicts.with_suffix(".end").write_bytes(msgspec.json.encode(ending))


def collected(verdicts: Path) -> tuple[list[Case], str | None]:
    """The verdicts, and why some are missing."""
    if not verdicts.exists():  # pytest was never started
        return [], None
    # A failed teardown comes after its case's first verdict, and replaces it.
    cases = {}
    for line in verdicts.read_bytes().splitlines():
        with suppress(msgspec.DecodeError):  # torn by a full disk, and so missed below
            case = msgspec.json.decode(line, type=Case)
            cases[case.id] = case
    try:
        ending = msgspec.json.decode(verdicts.with_suffix(".end").read_bytes(), type=RunEnding)
    except (OSError, msgspec.DecodeError):
        return list(cases.values()), "pytest did not finish"
    if len(cases) < ending.selected:
        ending.lost.append(f"only {len(cases)} of the {ending.selected} selected cases ran")
    return list(cases.values()), "\n".join(ending.lost) or None
