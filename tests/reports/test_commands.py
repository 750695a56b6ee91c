"""The command line, and what its commands print."""

import io
import json
from dataclasses import replace
from importlib.metadata import version
from types import SimpleNamespace

import pytest

from redproof.reports.mutation.console import Line, Style, diff_lines, print_lines, summary
from redproof.reports.mutation.diff import Diff, diff
from redproof.reports.mutation.gate import tally
from redproof.reports.mutation.html import to_html
from redproof.reports.mutation.model import Mutant, Shard, Source, Suite, Verdict
from redproof.reports.mutation.schema import read_report, write_report
from redproof.reports.wording import some
from redproof.runners.cli import main
from redproof.runners.commands import serve


@pytest.fixture
def show(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(what, last=None):
        if last:
            write_report(last, tmp_path)
        return main(["show", what, "--out", "."]), "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("words", "code", "printed"),
    [([], 2, "required: COMMAND"), (["--version"], 0, f"redproof {version('redproof')}\n")],
)
def test_without_a_command_it_gives_its_usage_or_its_version(capsys, words, code, printed):
    with pytest.raises(SystemExit) as raised:
        main(words)
    assert (raised.value.code, printed in "".join(capsys.readouterr())) == (code, True)


def test_an_uncovered_mutant_is_shown_with_the_tests_that_were_left_out(show, run_of):
    last = replace(run_of(Verdict.NO_COVERAGE), suite=Suite(skipped=["a"], deselected=2))
    code, out = show("f0.py:1", last)
    assert code == 0
    assert "No test executed it. 2 tests were deselected and 1 test was skipped." in out


def test_a_long_list_of_tests_is_cut(show, run_of):
    last = run_of(Verdict.SURVIVED)
    tests = tuple(f"t.py::test_{n}" for n in range(23))
    last.results = [replace(last.results[0], covered_by=tests, static=True)]
    lines = show("[M0]", last)[1].splitlines()
    assert lines[4].startswith("Executed at import")
    assert lines[5] == "Executed by 23 tests:"
    assert lines[-3:-1] == ["  t.py::test_19", "  and 3 more, which are in the report"]


@pytest.mark.parametrize(
    ("what", "message"),
    [
        ("other.py:1", "no mutant in other.py."),
        ("f0.py:3-9", "no mutant at f0.py:3-9."),
        ("m", "2 mutants like `m`."),
        ("x", "no mutant like `x`."),
    ],
)
def test_what_names_no_one_mutant_is_refused(show, run_of, what, message):
    code, out = show(what, run_of(Verdict.KILLED, Verdict.KILLED))
    assert (code, f"the last run has {message}" in out) == (2, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"config": {"redproof": {"version": 2}}}), "has format 2, not 1."),
        (json.dumps({"files": {}}), "is not a whole report"),
        ('{"config": ', "is not a whole report"),
    ],
)
def test_a_report_of_another_kind_is_refused(show, tmp_path, text, message):
    (tmp_path / "mutation.json").write_text(text)
    code, out = show("m0")
    assert (code, message in out) == (2, True)


def test_text_cannot_drive_the_terminal():
    print_lines([Line("a\x1b[2J\tb\x9b")], stream := io.StringIO())
    assert stream.getvalue() == "a\\x1b[2J\tb\\x9b\n"


def test_a_diff_has_only_the_lines_that_change():
    source = Source("a.py", "f(\n  1,\n  2,\n)\n")
    mutant = Mutant("m", "a.py", 0, len(source.text) - 1, "f(\n  None,\n  2,\n)", "argument")
    assert diff(source, mutant) == Diff(2, ["  1,"], ["  None,"])


def test_only_the_first_names_of_many_are_given():
    assert [some(list(names)) for names in ("abc", "abcd")] == [
        "a, b, c",
        "a, b, c and 1 other",
    ]


@pytest.mark.parametrize(("no_color", "printed"), [("", "\x1b[31ma\x1b[0m\nb\n"), ("1", "a\nb\n")])
def test_a_terminal_gets_colour_unless_it_is_turned_off(monkeypatch, no_color, printed):
    monkeypatch.setenv("NO_COLOR", no_color)
    (stream := io.StringIO()).isatty = lambda: True
    print_lines([Line("a", Style.BAD), Line("b")], stream)
    assert stream.getvalue() == printed


def test_a_long_list_of_uncovered_places_is_cut_and_its_likely_cause_given(run_of):
    run = replace(run_of(*[Verdict.NO_COVERAGE] * 52, files=52), suite=Suite(deselected=1))
    assert [line.text for line in summary(run)][101:103] == [
        "  and 2 more, which are in the report",
        "  1 test was deselected. A test that does not run covers nothing.",
    ]


def test_serve_prints_its_environment_and_waits_for_a_signal(tmp_path, monkeypatch, capsys):
    def interrupt(seconds):
        raise KeyboardInterrupt

    monkeypatch.setattr(serve, "time", SimpleNamespace(sleep=interrupt))
    (tmp_path / "s.toml").write_text('version = 1\nstep = [{ reply = "never asked for" }]')
    assert main(["serve", str(tmp_path / "s.toml")]) == 1
    out, err = capsys.readouterr()
    assert "export REDPROOF_URL=http://127.0.0.1:" in out
    assert "never used" in err


def test_a_mutant_is_shown_with_its_function_and_its_reason(show, mixed):
    lines = show("flaky", mixed)[1].splitlines()
    assert lines[0].endswith(".py:8 in price  (number)")
    assert lines[3].startswith("RuntimeError: flaky: ")


def test_a_line_that_is_only_removed_has_no_added_side(run_of):
    run = run_of(Verdict.SURVIVED, Verdict.KILLED)
    result = replace(run.results[0], mutant=Mutant("m", "f0.py", 0, 6, "", "statement"))
    assert [line.text for line in diff_lines(run, result)] == ["  - x = 1"]


def test_reused_verdicts_are_counted_and_reach_alone_is_called_covered(run_of):
    run = run_of(Verdict.PENDING, reused=2, reach_only=True)
    assert Line("From the cache: 2 verdicts.") in summary(run)
    assert b'"Pending":{"word":"covered"' in to_html(run)


def test_merge_judges_the_whole_and_leaves_no_old_report_if_a_shard_is_missing(
    run_of, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    whole = run_of(Verdict.KILLED, Verdict.SURVIVED, fail_under="50")
    for number, result in enumerate(whole.results, 1):
        (folder := tmp_path / str(number)).mkdir()
        write_report(replace(whole, results=[result], shard=Shard(number, 2)), folder)
    assert [main(["merge", "1", "2", *more]) for more in ([], ["--fail-under", "51"])] == [0, 1]
    assert read_report(tmp_path / ".redproof").results == whole.results
    assert [main(["merge", "1", "--out", out]) for out in ("1", ".redproof")] == [3, 3]
    assert [path.parent.name for path in sorted(tmp_path.glob("*/mutation.json"))] == ["1", "2"]


def test_an_interrupted_run_calls_nothing_covered(run_of):
    run = run_of(Verdict.PENDING, reach_only=True, interrupted=True)
    assert tally(run) == "1 mutant: 1 not judged, 0 never covered."
