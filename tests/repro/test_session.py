"""The parts of `redproof repro check`, with stand-ins for its runs of pytest."""

import os
import sys
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import pytest

from redproof.reports.mutation.model import Mutant, Result, Run, Source, Suite, Verdict
from redproof.reports.mutation.schema import write_report
from redproof.reports.repro.check import Gap, Neighbours
from redproof.runners.checkout.git import Repository
from redproof.runners.checkout.interpreter import find_interpreter
from redproof.runners.repro.check import neighbours, subject
from redproof.runners.repro.check.attempts import Event, Observed
from redproof.runners.repro.check.copy import Launch, RevisionCopy
from redproof.runners.repro.check.revision import duplicates, from_the_checkout
from redproof.runners.repro.invocation import Invocation


@pytest.fixture
def runs(monkeypatch):
    """Each run is red at the broken revision and green at the fixed one, or `skips`."""
    made = SimpleNamespace(order="", skips=False)

    def run(copy, launch, traced=()):
        made.order += "BF"[fixed := copy.home.name == "b"]
        outcome = "skipped" if made.skips else "passed" if fixed else "failed"
        events = [Event("t", "call", outcome), Event("t", "teardown"), Event("", "finish")]
        return Observed(events, defaultdict(set), "", "it ended", False)

    monkeypatch.setattr(RevisionCopy, "run", run)
    return made


def test_the_runs_go_by_turns_and_a_fix_that_no_python_read_is_said(history, check, runs):
    history.commit({"run.sh": "old", "t.py": ""})
    history.commit({"run.sh": "new"})
    code, out = check("t.py", times=3, mutate=True)
    assert (code, runs.order) == (0, "BFFBBF")
    assert "No Python process read any of the files that differ: `run.sh`." in out
    assert out.endswith("It changes no line of Python that can be mutated.\n")


def test_red_then_green_on_the_same_code_is_flaky(history, check, runs, monkeypatch):
    history.commit({"tests/t.py": "", "tests/data": "old"})
    history.commit({"tests/data": "new"})
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    code, out = check("tests/t.py")
    assert (code, out.splitlines()[0]) == (1, "## Repro refused: it is flaky")
    assert "The two revisions have the same code." in out
    assert out.count("\nRun 1 at ") == 2


def test_if_no_test_files_suit_both_revisions_the_checkouts_are_judged(history, check, runs):
    history.commit({"t.py": "", "conftest.py": "old"})
    history.commit({"conftest.py": "new", "a.py": ""})
    runs.skips = True
    code, out = check("t.py")
    assert (code, runs.order) == (3, "BF" * 3)
    assert "Both ran with the test files of the checkout: `conftest.py`." in out


def test_a_submodule_is_exported_at_the_revisions_commit(history, tmp_path_factory):
    history.put({"vendor/a.py": "old"})
    for words in (["init"], ["add", "."], ["commit", "-m", "Old"]):
        history.git("-C", "vendor", *words)
    history.commit({})
    history.put({"vendor/a.py": "new"})
    history.git("-C", "vendor", "commit", "-am", "New")
    out = tmp_path_factory.mktemp("out")
    assert list(Repository(Path.cwd()).export("HEAD", out / "copy", out / "i")) == ["vendor/a.py"]
    assert (out / "copy/vendor/a.py").read_text() == "old"


def test_a_copy_runs_its_own_programs_and_ends_a_run_that_hangs(tmp_path, monkeypatch):
    copy = RevisionCopy(tmp_path.resolve() / "a", tmp_path.resolve() / "checkout")
    (copy.root / "bin").mkdir(parents=True)
    (copy.root / "pytest.py").write_text("import signal\nsignal.pause()")
    monkeypatch.setenv("PATH", f"{copy.checkout}/bin", prepend=os.pathsep)
    (copy.root / "data").symlink_to(copy.checkout / "bin")
    copy.settle(find_interpreter(tmp_path, None), [])
    assert f"{copy.root}/bin" in copy.environment()["PATH"].split(os.pathsep)
    assert (copy.root / "data").resolve() == copy.root / "bin"
    observed = copy.run(Launch(".", [], {}, 0.01))
    assert (observed.hung, observed.ending) == (True, "it was still running after 0.01 s")


def test_a_file_that_is_only_read_from_the_checkout_counts_if_it_is_the_projects():
    facts = {"stray": set(), "checkout": {"/c/table.json", "/c/new.py", "/c/app.egg-info/PKG-INFO"}}
    revision = SimpleNamespace(
        files={"table.json": ""},
        facts=facts.get,
        copy=SimpleNamespace(checkout=Path("/c")),
        differs=lambda path: True,
    )
    assert from_the_checkout([revision]) == ["new.py in the checkout", "table.json in the checkout"]


def test_a_file_that_a_revision_lacks_has_no_duplicate_there(tmp_path):
    facts = {"ours": [], "foreign": [__file__]}
    revision = SimpleNamespace(facts=facts.get, copy=SimpleNamespace(root=tmp_path))
    assert duplicates([revision], ["repro/test_session.py"]) == []


def test_making_room_in_a_copy_never_writes_through_a_link(tmp_path):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/t.py").write_text("mine")
    (tmp_path / "copy/conftest.py/inner").mkdir(parents=True)
    (tmp_path / "copy/tests").symlink_to(tmp_path / "checkout")
    for name in ("tests/t.py", "conftest.py"):
        subject.clear(tmp_path / "copy", name).write_text("laid")
        assert (tmp_path / "copy" / name).read_text() == "laid"
    assert (tmp_path / "checkout/t.py").read_text() == "mine"


def test_a_test_from_outside_the_project_brings_its_conftest(tmp_path):
    (tmp_path / "t.py").write_text("test")
    (tmp_path / "conftest.py").write_text("fixtures")
    found = subject.subject_of(
        Invocation(None, False), f"{tmp_path}/t.py", tmp_path / "root", ".", None
    )
    assert found.written == {
        "redproof_repro/conftest.py": b"fixtures",
        "redproof_repro/t.py": b"test",
    }


@pytest.mark.parametrize(("home", "held"), [("src", True), ("env/site-packages", False)])
def test_in_redproof_itself_the_player_is_held_and_the_runtime_is_judged(
    write, careless, tmp_path, monkeypatch, home, held
):
    def find_spec(name):
        return SimpleNamespace(origin=str(tmp_path.joinpath(home, *name.split("."), "__init__.py")))

    monkeypatch.setattr(subject, "find_spec", find_spec)
    name = write('step = [{ expect = "bad_citations", text = "x", is = [] }]')
    invocation = Invocation(careless, False)
    found = subject.subject_of(invocation, str(tmp_path / name), tmp_path.resolve(), ".", None)
    assert found.supports(f"{home}/redproof/fixtures/repro/player.py") is held
    assert not found.supports(f"{home}/redproof/fixtures/runtime/loop.py")
    assert (found.adapter, careless in found.written[str(found.test)].decode()) == (None, True)


@pytest.fixture
def mutated(tmp_path):
    """What is found of the fix in a.py, where the gate prints a line and leaves this report."""
    copy = SimpleNamespace(home=tmp_path, root=tmp_path, python=tmp_path / "py", environment=dict)
    copy.python.write_text(f"#!/bin/sh\necho '{tmp_path}/a.py: no luck' >&2\n")
    copy.python.chmod(0o755)
    (tmp_path / "mutation").mkdir()

    def mutate(report, found):
        if report:
            write_report(report, tmp_path / "mutation")
        neighbours._mutate(copy, Launch(".", [], {}, 1), ["a.py"], found)
        return found

    return mutate


def test_each_mutant_of_the_fix_is_listed_once_by_its_verdict(mutated):
    verdicts = [Verdict.NO_COVERAGE] * 2 + [Verdict.ERROR, Verdict.SURVIVED, Verdict.IGNORED]
    results = [
        Result(Mutant(f"m{n}", "a.py", 2 * n, 2 * n + 1, "2", "number"), verdict)
        for n, verdict in enumerate([*verdicts, Verdict.TIMEOUT])
    ]
    report = Run({"a.py": Source("a.py", "1\n" * 6)}, results, Suite())
    found = mutated(report, Neighbours(unexecuted=[Gap("a.py", 1, "1")]))
    assert (found.killed, found.mutants) == (1, 5)
    assert [found.uncovered, found.unjudged, found.survivors] == [
        [Gap("a.py", line, "-1\n+2")] for line in (2, 3, 4)
    ]


def test_a_gate_that_leaves_no_report_is_quoted(mutated):
    assert mutated(None, Neighbours()).problem == "a.py: no luck"
