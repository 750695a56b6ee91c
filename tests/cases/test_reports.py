import io
from xml.etree import ElementTree

import msgspec
import pytest
from rich.console import Console

from redproof.reports.cases.console import show
from redproof.reports.cases.junit import to_junit
from redproof.reports.cases.results import (
    Case,
    Finding,
    Moment,
    MomentKind,
    Report,
    TargetResult,
    Verdict,
)

NASTY = "[/bold] <a> & \x1b[31m \x00 \ufffe"


def target(*verdicts, promise="P", **fields):
    moments = [Moment(number, None, MomentKind.FAULT, NASTY) for number in range(50)]
    finding = Finding([NASTY], "good", NASTY, moments, None)
    cases = [Case("a/b.py::c", "a", promise, each, 0, "again", "", finding) for each in verdicts]
    return TargetResult("[t]", "", cases, **fields)


@pytest.mark.parametrize(
    ("targets", "code"),
    [
        ([target(Verdict.KEPT, Verdict.NOT_SUPPORTED, Verdict.KNOWN_FAULT, Verdict.BY_DESIGN)], 0),
        ([target(Verdict.KEPT, Verdict.BROKEN, Verdict.NO_VERDICT)], 1),
        ([target(Verdict.NOW_KEPT), target()], 1),
        ([target(Verdict.KEPT), target(Verdict.NOT_SUPPORTED)], 3),
        ([target(Verdict.KEPT, Verdict.NO_VERDICT)], 3),
        ([target(Verdict.KEPT, incomplete="a worker died")], 3),
    ],
)
def test_the_exit_code(targets, code):
    assert Report(1, targets).exit == code


def test_the_json_form_reads_back():
    report = Report(1, [target(*Verdict)])
    assert msgspec.json.decode(report.to_json(), type=Report) == report


def test_a_targets_words_stay_text():
    report = Report(
        1, [target(Verdict.BROKEN, incomplete=NASTY), target(Verdict.KEPT, promise="[red]Q")]
    )
    suite = ElementTree.fromstring(to_junit(report))[0]
    assert "<a> & \\x1b[31m" in suite.find("testcase/failure").text
    assert (suite.get("tests"), suite.get("errors")) == ("2", "1")
    screen = io.StringIO()
    show(report, Console(file=screen, width=120))
    for expected in ("[/bold] <a> & \\x1b", "[red]Q", "not run", "... 10 more in the JSON report"):
        assert expected in screen.getvalue()
