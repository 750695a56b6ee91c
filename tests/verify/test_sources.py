import json
import os
import sys
import tempfile
import zipfile

import pytest

from redproof.reports.receipt import model
from redproof.reports.receipt.model import Selection
from redproof.reports.wording import printable_line, some
from redproof.runners.checkout.files import of_tests
from redproof.runners.checkout.git import git
from redproof.runners.verify.snapshot import Snapshot
from redproof.runners.verify.sources import changes, list_sources
from redproof.runners.verify.wheel import Wheel

BASE = ["pyproject.toml", "tools/backend.py"]
SKIP = ("--skip", "build")


def test_without_git_what_tools_leave_is_no_source(project):
    junk = (
        "build/a.py",
        "env/pyvenv.cfg",
        "app.egg-info/SOURCES.txt",
        "a/__pycache__/b.pyc",
        ".env",
    )
    app = project(dict.fromkeys((*junk, "a/build/b.py"), ""))
    assert list_sources(app.root, Selection()) == ["a/build/b.py", *BASE]
    chosen = Selection(include=["build/*.py"], exclude=["./a/", "tools"])
    assert list_sources(app.root, chosen) == ["build/a.py", "pyproject.toml"]


def test_a_copy_holds_the_working_files_and_their_history(project, tmp_path):
    files = {
        ".gitignore": "*.mo",
        "sub/a.py": "",
        "sub/gone.py": "",
        "sub/a.mo": "",
        "sub/b.mo": "",
    }
    app = project(files)
    app.commit()
    app.git("tag", "v1")
    app.write({"sub/a.py": "edited", "sub/staged.py": "", "sub/venv/pyvenv.cfg": ""})
    app.git("add", "sub/staged.py")
    root = app.root / "sub"
    (root / "gone.py").unlink()
    (root / "link.py").symlink_to(root / "a.py")

    snapshot = Snapshot(root, Selection(include=["*a.mo"]), tmp_path / "scratch")
    (root / "a.py").write_text("later")
    copy = snapshot.copy(tmp_path / "copy")

    assert list(snapshot.digests) == ["a.mo", "a.py", "link.py", "staged.py"]
    assert sorted(os.listdir(copy)) == list(snapshot.digests)
    assert snapshot.uncommitted == ["a.py", "gone.py", "link.py", "staged.py"]
    assert (copy / "link.py").read_text() == "edited"
    assert git(copy, "describe", "--tags") == "v1\n"
    assert git(copy, "ls-files").split() == ["a.py", "gone.py", "staged.py"]
    assert (copy.parent / "pyproject.toml").exists()


def test_a_packages_tools_for_testing_are_not_its_tests():
    tests = {"a/testing/tests/test_b.py", "a/testing/tests/data/c.json", "a/conftest.py"}
    assert of_tests({*tests, "a/testing/client.py", "a/test/__init__.py"}) == tests


def test_a_wheels_files_are_traced_to_their_sources(project, tmp_path):
    shipped = {
        "ns/app/__init__.py": "code/__init__.py",
        "ns/app/__main__.py": "code/__main__.py",
        "ns/app/sub/__init__.py": "code/sub/__init__.py",
        "tool.py": "src/tool.py",
    }
    files = dict.fromkeys([*shipped.values(), "code/lost/__init__.py", "tests/__init__.py"], "")
    files |= {"src/tool.py": "if __name__ == '__main__': pass", "code/tests/test_a.py": "a"}
    app = project(
        files | {"code/tests/data.json": "", "code/unshipped.py": "", "src/notes.txt": ""}
    )
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as file:
        for name, source in shipped.items():
            file.write(app.root / source, name)
        file.writestr("a-1.data/platlib/_fast.abi3.so", "")
        file.writestr("ns/app/lost/__init__.py", "rewritten = True")
        file.writestr("a-1.data/scripts/notes.txt", "#!python")
        file.writestr("a-1.data/scripts/shell", "#!/bin/sh")
        file.writestr("a-1.dist-info/METADATA", "Name: A_b\n")

    wheel = Wheel(tmp_path / "a.whl", Snapshot(app.root, Selection(), tmp_path).digests)

    assert (wheel.name, wheel.twins) == ("a-b", shipped)
    assert wheel.tops == wheel.runnable == ["ns.app", "tool"]
    assert wheel.modules["_fast"] == "_fast.abi3.so"
    assert wheel.left_out([]) == ["code/unshipped.py"]
    assert [wheel.source_of(file) for file in list(wheel.code)[-3:]] == [
        *("src/tool.py", "code/lost/__init__.py", "src/notes.txt")
    ]
    assert wheel.source_of("made.py") is None


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems refuse the name")
def test_any_file_name_is_recorded_and_shown_as_text(project):
    name = os.fsdecode(b"\xff\x1b[2J")
    app = project({name: "", "api_key": ""})
    assert app.verify(*SKIP).code == 3
    app.write({name: "changed"})
    checked = app.verify("--check", ".redproof/receipt.json")
    assert checked.printed.splitlines()[:-1] == [r"\udcff\x1b[2J has changed."]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda receipt: json.dumps(receipt)[:-9], "is not a whole receipt"),
        (lambda receipt: "[" * 100_000, "is not a whole receipt"),
        (lambda receipt: json.dumps(receipt | {"sources": []}), "is not a whole receipt"),
        (lambda receipt: json.dumps(receipt | {"version": 2}), "has format 2"),
        (lambda receipt: json.dumps(receipt | {"result": "passed"}), "is not its stages'"),
    ],
)
def test_a_spoilt_receipt_is_refused(project, spoil, message):
    app = project()
    app.write({"kept.json": spoil(app.verify(*SKIP).receipt)})
    checked = app.verify("--check", "kept.json")
    assert (checked.code, message in checked.printed) == (2, True)


def test_a_receipt_may_be_kept_in_the_project_but_must_be_there(project):
    app = project()
    assert app.verify("--check", "kept.json").code == 2
    app.write({"kept.json": json.dumps(app.verify(*SKIP).receipt)})
    checked = app.verify("--check", "kept.json")
    assert (checked.code, checked.printed.startswith("Unchanged.")) == (3, True)


def test_a_broken_link_fails_a_run_and_named_pages_must_exist(project):
    run = project({"docs/a.md": "[b](b.md)", "tests/README.md": "[c](c)", "tests/test_a.py": ""})
    assert run.verify(*SKIP).verdict("docs") == (
        "failed",
        "docs/a.md:1: b.md: no such file among the sources",
    )
    run = project(settings="[tool.redproof.verify]\ndocs = ['manual']").verify(*SKIP)
    assert run.verdict("docs") == ("empty", "No Markdown page matches `manual`.")


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [("", None), ("docs = ['*.md']", ("empty", "The pages have no internal link."))],
)
def test_pages_without_links_are_not_counted_as_checked(project, settings, verdict):
    run = project({"README.md": "# App"}, f"[tool.redproof.verify]\n{settings}").verify(*SKIP)
    if verdict:
        assert run.verdict("docs") == verdict
    else:
        assert run.receipt["absent"] == {"docs": "no internal links"}


def test_a_link_checker_that_dies_fails_its_stage(project, monkeypatch):
    monkeypatch.setattr("redproof.runners.verify.stages.docs._CHECKER", "no_such_module")
    result, reason = project({"README.md": "# App"}).verify(*SKIP).verdict("docs")
    assert (result, reason.splitlines()[0]) == ("failed", "The links could not be checked.")


def test_a_submodules_files_are_sources(project):
    app = project({"vendor/a.py": ""})
    for words in (["init"], ["add", "."], ["commit", "-m", "Inner"]):
        app.git("-C", "vendor", *words)
    app.commit()
    assert list_sources(app.root, Selection()) == [*BASE, "vendor/a.py"]


def test_a_link_out_of_the_project_is_known_by_where_it_leads(project, tmp_path):
    root = project().root
    (root / "data").symlink_to(tmp_path.resolve() / "first")
    snapshot = Snapshot(root, Selection(), tmp_path / "scratch")
    assert (snapshot.root / "data").readlink() == tmp_path.resolve() / "first"
    assert list(changes(root, snapshot.digests, [])) == []
    (root / "data").unlink()
    (root / "data").symlink_to(tmp_path / "second")
    assert list(changes(root, snapshot.digests, [])) == ["data has changed"]


def test_its_own_copies_are_no_sources_when_they_lie_in_the_project(project, monkeypatch):
    app = project()
    monkeypatch.setattr(tempfile, "tempdir", str(app.root))
    receipt = app.verify(*SKIP).receipt
    assert (list(receipt["sources"]), receipt["changed_during_run"]) == (BASE, [])


def test_a_receipt_past_the_limit_is_not_read(project, monkeypatch):
    monkeypatch.setattr(model, "MAX_BYTES", 1 << 20)
    checked = project({"big.json": "x" * (model.MAX_BYTES + 1)}).verify("--check", "big.json")
    assert (checked.code, "larger than the limit of 1 MiB" in checked.printed) == (2, True)


def test_a_summary_is_short_and_gives_a_ci_runner_no_command():
    assert some("abcde") == "a, b, c and 2 others"
    assert printable_line(" ::error::a ##[b]") == r" :\x3aerror::a ##\x5bb]"
