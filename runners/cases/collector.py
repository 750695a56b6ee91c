"""A pytest plugin that writes down each case's verdict as it arrives."""

from pathlib import Path

import pytest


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

    def pytest_sessionfinish(self) -> None:
        self._verdicts.with_suffix(".lost").write_text("\n".join(self._lost), "utf-8", "replace")
