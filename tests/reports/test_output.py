"""What a finished run leaves in its folder, on the console and with GitHub."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from redproof.reports.exits import Exit, UsageError
from redproof.reports.mutation.model import Verdict
from redproof.runners.mutation.output import prepare_folder, publish

REPORTS = {f"mutation.{end}" for end in ("json", "html", "junit.xml", "sarif", "md")}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    return prepare_folder(Path(".redproof"))


def names(folder):
    return {path.name for path in folder.iterdir()} - {".gitignore", ".redproof-output"}


def test_every_form_is_written_and_the_next_run_removes_them(mixed, folder):
    (folder / "cache.sqlite").touch()
    assert publish(mixed, folder) is Exit.FAILS
    assert names(folder) == REPORTS | {"cache.sqlite"}
    assert names(prepare_folder(folder)) == {"cache.sqlite"}


def test_only_a_folder_of_ours_is_hidden_from_git(folder):
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    assert not (prepare_folder(Path("mine")) / ".gitignore").exists()
    assert (prepare_folder(Path("new/out")) / ".gitignore").read_text() == "*\n"


def test_the_page_is_named_once_before_the_tally(run_of, folder, capsys):
    assert publish(run_of(Verdict.SURVIVED), folder) is Exit.HOLDS
    out = capsys.readouterr().out
    page, tally, verdict = out.splitlines()[-3:]
    assert (page, verdict) == ("Report: .redproof/mutation.html", "The gate holds.")
    assert tally.startswith("1 mutant: ")
    assert out.count("mutation.html") == 1
    assert "::warning" not in out


def test_a_folder_that_cannot_be_written_still_gives_the_verdict(run_of, folder, capsys):
    Path("file").touch()
    with pytest.raises(UsageError, match="cannot write to file: File exists"):
        prepare_folder(Path("file"))
    with pytest.raises(UsageError, match="cannot write to file: Not a directory"):
        publish(run_of(Verdict.KILLED), Path("file"))
    out = capsys.readouterr().out
    assert out.endswith("The gate holds.\n")
    assert "Report" not in out


def test_on_github_it_annotates_and_adds_to_the_summary(run_of, folder, capsys, monkeypatch):
    summary = Path("summary")
    summary.write_bytes(b"earlier")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    run = run_of(Verdict.ERROR)
    run.results = [replace(run.results[0], reason="::notice::forged")]
    monkeypatch.setenv("GITHUB_ACTIONS", "false")
    publish(run, folder)
    assert "::error" not in capsys.readouterr().out
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    publish(run, folder)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines if line.strip().startswith("::")] == ["::error"] * 2
    assert lines[-1].startswith("The gate fails")
    assert summary.read_bytes() == b"earlier\n" + (folder / "mutation.md").read_bytes()


def test_a_summary_out_of_reach_does_not_change_the_verdict(run_of, folder, capsys, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "missing/summary")
    assert publish(run_of(Verdict.KILLED), folder) is Exit.HOLDS
    assert "no job summary in missing/summary: No such file" in capsys.readouterr().err


def test_paths_for_ci_start_at_the_root_of_the_repository(run_of, folder, capsys, monkeypatch):
    Path("apps/one").mkdir(parents=True)
    monkeypatch.chdir("apps/one")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    publish(run_of(Verdict.SURVIVED), prepare_folder(folder))
    assert "::warning file=apps/one/f0.py," in capsys.readouterr().out
    assert '"uri":"apps/one/f0.py"' in (folder / "mutation.sarif").read_text()


def test_the_forms_import_no_library_but_msgspec():
    code = (
        "import sys, msgspec; before = set(sys.modules)\n"
        "from redproof.reports.mutation import annotations, html, junit, markdown, sarif\n"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(loaded) - sys.stdlib_module_names <= {"redproof"}
