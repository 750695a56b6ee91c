import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """In CI a missing extra is a failure. smolagents is no extra."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true" and "smolagents" not in collector.name:
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report
