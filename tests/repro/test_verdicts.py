"""From errors to colours, from colours to a verdict, and from that to Markdown."""

import ast
import json
import sys
from collections import defaultdict

import cmarkgfm
import pytest

from redproof.reports.repro.check import (
    Attempt,
    Check,
    Colour,
    Gap,
    Neighbours,
    Side,
    Verdict,
    judge,
)
from redproof.reports.repro.markdown import ADVICE, to_markdown
from redproof.runners.repro.check import hook, probe
from redproof.runners.repro.check.attempts import Event, Observed, Statement, attempt

A, B = frozenset("a"), frozenset("b")
RUNS = {
    "G": Attempt(Colour.GREEN, passed=A),
    "g": Attempt(Colour.GREEN, passed=B, skipped=A),
    "R": Attempt(Colour.RED, red=A),
    "r": Attempt(Colour.RED, red=B),
    "O": Attempt(Colour.OTHER),
    "I": Attempt(Colour.IMPORT),
    "N": Attempt(Colour.NOT_RUN),
}


@pytest.mark.parametrize(
    ("runs", "verdict"),
    [
        ("RR GG", Verdict.ACCEPTED),
        ("GG GG", Verdict.GREEN_AT_BOTH),
        ("RR RR", Verdict.RED_AT_BOTH),
        ("R O", Verdict.RED_AT_BOTH),
        ("G R", Verdict.REVERSED),
        ("RRG GGG", Verdict.FLAKY),
        ("RRR GGR", Verdict.FLAKY),
        ("Rr GG", Verdict.FLAKY),
        ("I G", Verdict.IMPORT_ERROR),
        ("O G", Verdict.OTHER_FAILURE),
        ("R I", Verdict.NOT_RUN),
        ("N G", Verdict.NOT_RUN),
        ("RR Gg", Verdict.NOT_RUN),
        ("g G", Verdict.NOT_RUN),
    ],
)
def test_only_red_then_green_each_time_is_accepted(runs, verdict):
    found = judge(*([RUNS[letter] for letter in side] for side in runs.split()))
    assert found is verdict
    assert (found.exit == 0) == (verdict is Verdict.ACCEPTED) == (verdict not in ADVICE)


def ran(phase="call", outcome="failed", test="t", **more):
    before = [Event(test, "start"), Event(test, "setup", "passed")]
    return [*before, Event(test, phase, outcome, **more), Event(test, "teardown", "passed")]


def colour(events, *, stated=None, usual=(), died=(), hung=False, finish=True, output=""):
    facts = defaultdict(set, died=set(died))
    observed = Observed([*events, *[Event("", "finish")] * finish], facts, output, "it ended", hung)
    return attempt(observed, Statement(stated, "no verdict"), set(usual)).colour


MISSING = "ModuleNotFoundError: No module named 'x'"


@pytest.mark.parametrize(
    ("events", "conditions", "expected"),
    [
        (ran(), {}, Colour.RED),
        (ran(outcome="passed"), {}, Colour.GREEN),
        (ran(outcome="skipped"), {}, Colour.NOT_RUN),
        ([], {}, Colour.NOT_RUN),
        ([], {"finish": False, "output": "ImportError while loading conftest"}, Colour.IMPORT),
        ([Event("t.py", "collect", "failed")], {}, Colour.IMPORT),
        (ran("setup"), {}, Colour.OTHER),
        (ran(cause="missing"), {}, Colour.OTHER),
        (ran(cause="missing", message="no x"), {"stated": "no x"}, Colour.RED),
        (ran(message="other"), {"stated": "this"}, Colour.OTHER),
        (ran(message="it has no verdict"), {}, Colour.NOT_RUN),
        (ran(cause="import"), {"stated": ""}, Colour.IMPORT),
        ([*ran(cause="import"), *ran(test="u")], {}, Colour.RED),
        (ran(), {"died": [MISSING]}, Colour.IMPORT),
        (ran(printed=MISSING), {}, Colour.IMPORT),
        (ran(printed=MISSING), {"usual": [MISSING]}, Colour.RED),
        ([*ran(), *ran(outcome="passed")], {}, Colour.RED),
        (ran()[:2], {"hung": True, "finish": False}, Colour.RED),
        (
            [Event("t", "start"), Event("t", "setup", "failed")],
            {"hung": True, "finish": False},
            Colour.OTHER,
        ),
        (ran()[:1], {"hung": True, "finish": False}, Colour.OTHER),
        (ran(outcome="passed"), {"hung": True}, Colour.OTHER),
        ([*ran(outcome="passed"), *ran(test="exits")[:2]], {}, Colour.RED),
    ],
)
def test_red_is_a_failure_of_the_test_itself(events, conditions, expected):
    assert colour(events, **conditions) is expected


def optional_then(fallback):
    try:
        import no_such_module  # noqa: F401
    except ImportError:
        fallback()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("assert 1 == 2", ""),
        ("None.strip()", ""),
        ("None + 1", ""),
        ("json.loads('')", ""),
        ("ast.parse('(')", ""),
        ("raise SyntaxError('of no file')", ""),
        ("optional_then(lambda: json.loads(''))", ""),
        ("from json import added", "import"),
        ("json.added()", "import"),
        ("import spoilt", "import"),
        ("import unparsable", "import"),
        ("try: import gone\nexcept ImportError: assert False", "import"),
        ("raise ExceptionGroup('', [ImportError()])", "import"),
        ("json.JSONDecoder().added()", "missing"),
        ("optional_then(added=1)", "missing"),
        ("misspelt", "missing"),
    ],
)
def test_an_error_is_known_by_its_cause(code, cause, monkeypatch, tmp_path):
    (tmp_path / "spoilt.py").write_text("1 / 0")
    (tmp_path / "unparsable.py").write_text("(")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, probe.HOOK, hook)
    names = {"json": json, "ast": ast, "optional_then": optional_then}
    with pytest.raises(Exception) as raised:  # noqa: PT011
        exec(compile(code, "test_it.py", "exec"), names)
    assert probe.cause_of(raised.value, "test_it.py") == cause


def test_users_text_stays_text():
    text = "<img src=x> @here ``` `` [a](b) | #1 \x1b[2J\n# Heading\n````\n<script>"
    side = Side(
        text, "c" * 40, text, [Attempt(Colour.RED, text, skipped=frozenset([text]))], [text]
    )
    gaps = [Gap(text, 1, text)] * 30
    found = Neighbours(gaps, gaps, gaps, gaps, [text], problem=text)
    check = Check(
        text, text, Verdict.WRONG_CODE, side, side, [text] * 30, [("Note", [text])], found
    )
    markdown = to_markdown(check)
    html = cmarkgfm.github_flavored_markdown_to_html(markdown)
    for markup in ("<img", "<a ", "<h1", "<script", "<table", "raw HTML omitted", "\x1b"):
        assert markup not in html
    assert html.count("&lt;script&gt;") == markdown.count("<script>")
    assert markdown.count("And 10 more.") == 4
