"""A repro runs on its reader's machine as it is, and tells the reader what happened."""

import sys
import tomllib
from pathlib import Path

import pytest

from redproof.fixtures.repro.writer import to_toml
from redproof.runners.repro import carrying
from redproof.runners.repro.titles import title

TARGET = """
import os, rules
from redproof.fixtures.adapters import Functions, Target
target = Target(name="mine", functions=Functions(bad_citations=rules.bad), inherit=["BUG"])
"""
RULES = "def bad(text, known):\n    return []\n"
STEP = 'step = [{ expect = "bad_citations", text = "[E:x]", is = ["[E:x]"] }]'


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    sys.modules.pop("rules", None)


def put(files):
    carrying.lay(files, Path.cwd())


def test_a_carried_target_runs_elsewhere_once_it_is_allowed(repro, write, tmp_path, monkeypatch):
    put({"mine.py": TARGET, "rules.py": RULES})
    code, out = repro("new", "--from", write(STEP), "--target", "mine.py")
    assert (code, "files of yours: mine.py, rules.py.\nWith those alone" in out) == (0, True), out
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    del sys.modules["rules"], sys.path[-1]
    code, out = repro("run", "../repro.toml")
    assert (code, "rules" in sys.modules) == (2, False)
    assert "its own copy of rules.py:\n    | def bad(text, known):" in out
    code, out = repro("run", "../repro.toml", "--allow-commands")
    assert (code, "fails as stated in 1 of 1 run" in out) == (1, True), out
    assert list(Path().iterdir()) == []

    del sys.modules["rules"]
    put({"mine.py": TARGET, "rules.py": RULES.replace("[]", "[text]")})
    code, out = repro("run", "../repro.toml", "--allow-commands")
    assert (code, "its target loads the file mine.py" in out) == (0, True), out


def test_its_author_is_told_when_the_files_are_not_enough(repro, write, monkeypatch):
    monkeypatch.setenv("BUG", "on")
    put({"mine.py": f"{TARGET}os.environ['BUG']", "rules.py": RULES})
    code, out = repro("new", "--from", write(STEP), "--target", "mine.py")
    assert (code, "its reader needs, such as BUG in the environment" in out) == (0, True), out
    assert "KeyError: 'BUG'" in out


def test_only_the_code_that_a_target_leads_to_is_carried(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ("a b.sh", "bin/run --now", "secrets.json", ".hidden.py", "../out.py", "link.py")
    words = [sys.executable, f"{tmp_path}/in/agent.py", *(f"{{here}}/{name}" for name in names)]
    agent = "import json, big\nfrom helper import x\nrun('tool.js', 'notes.txt', 'agent.py')"
    others = ("a b.sh", "secrets.json", ".hidden.py", "../out.py", "tool.js", "notes.txt")
    put({f"in/{name}": "x" for name in (*others, "unused.py")})
    put({"in/t.toml": f"run = {words}", "in/agent.py": agent, "in/bin/run": "#!/bin/sh"})
    put({"in/helper.py": "not ( python", "in/big.py": "#" * carrying.MAX_BYTES})
    Path("in/link.py").symlink_to("../out.py")
    files = carrying.carried(Path("in/t.toml"))
    assert set(files) == {"t.toml", "agent.py", "a b.sh", "bin/run", "helper.py", "tool.js"}
    assert files["t.toml"].startswith("run = ['{python}', '{here}/agent.py'")


@pytest.mark.parametrize("text", ["a\n\\b\n", "\na\n'", "a\n'''\nb", "a\n\x1b"])
def test_a_carried_text_is_read_back_as_it_was(text):
    table = {"version": 1, "carried": {"a.py": text}}
    assert tomllib.loads(to_toml(table)) == table


def test_a_fix_is_checked_with_the_revisions_own_code_under_a_carried_target(check, history):
    history.commit({"rules.py": RULES})
    history.commit({"rules.py": RULES.replace("[]", "[text]")})
    carried = {"mine.py": TARGET, "rules.py": RULES}
    table = {"version": 1, "title": "t", "target": "mine.py", "carried": carried}
    Path("r.toml").write_text(to_toml(table | tomllib.loads(STEP)))
    code, out = check("r.toml", "--allow-commands")
    assert (code, "It read this revision's `rules.py`" in out) == (0, True), out


@pytest.mark.parametrize(
    ("model", "steps", "happened", "words"),
    [
        ([], [{}], "it gave 1\nand more", "pi: it gave 1"),
        (
            [],
            [{"expect": "file", "path": "a", "is": "b", "seen": False}],
            "it gave None",
            "pi: a held nothing, where 'b' was expected",
        ),
        (
            [{"fail": 429}, {"faults": [{"kind": "status", "status": 401}, {"kind": "reset"}]}],
            [{"do": "submit"}],
            "it asked again",
            "pi, after a 429 and a 401 and the fault reset: it asked again",
        ),
        (
            [],
            [{"do": "cancel"}, {"do": "wait", "exit": "tool"}],
            "waited 9 s for the held command to end",
            "pi, after a cancel: a tool's process kept running",
        ),
    ],
)
def test_a_title_says_what_happened(model, steps, happened, words):
    assert title("pi", {"model": model, "step": steps}, happened) == words
