"""`redproof repro check` as users run it, on small git projects."""

import site
import sys
import textwrap
from pathlib import Path

import pytest

BROKEN = """
def clamp(size):
    return size
"""
FIXED = """
def clamp(size):
    if size is None:
        return size
    if size > 10:
        return 10
    return size
"""
RED_THEN_GREEN = "from pkg.sizes import clamp\ndef test_it():\n    assert clamp(50) == 10\n"


@pytest.fixture
def project(check, history):
    settings = '[tool.redproof]\njobs = 1\npytest_args = ["no_such_test.py"]'
    history.commit(
        {"pyproject.toml": settings, "src/pkg/__init__.py": "", "src/pkg/sizes.py": BROKEN}
    )
    history.commit({"src/pkg/sizes.py": FIXED, "src/pkg/added.py": ""}, "Clamp <b>@sizes</b>")


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.usefixtures("project")
def test_a_repro_is_accepted_whatever_the_checkout_holds(check, history, monkeypatch, tmp_path):
    history.put({
        "src/pkg/sizes.py": "raise SystemExit('the checkout was imported')",
        "tests/conftest.py": "import pytest\nbig = pytest.fixture(lambda: 50, name='big')",
        "tests/test_new.py": RED_THEN_GREEN.replace("it()", "it(big)").replace("50", "big"),
    })  # fmt: skip
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"))
    before = snapshot()
    code, out = check("tests/test_new.py", mutate=True)
    assert (code, snapshot()) == (0, before)
    assert out.startswith("## Repro accepted")
    assert "tests/test_new.py::test_it: AssertionError: assert 50 == 10" in out
    assert out.count("It read this revision's `src/pkg/sizes.py`") == 2
    assert "uncommitted code was left out: `src/pkg/sizes.py`" in out
    unexecuted, survivors = out.partition("never executed")[2].split("Missing neighbouring cases")
    assert "`src/pkg/sizes.py:4`\n```py\nreturn size\n```" in unexecuted
    assert "sizes.py:6" not in unexecuted
    assert "+    if size >= 10:" in survivors
    assert "return 11" not in survivors


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    ("body", "heading"),
    [
        pytest.param(
            "assert sizes.clamp(5) == 5",
            "it is green at both revisions",
            marks=pytest.mark.thorough,
        ),
        ("assert sizes.clamp(50) == 9, 'maria@example.org'", "it is red at both revisions"),
        (
            "assert run([sys.executable, '-m', 'pkg.added'], stderr=DEVNULL).returncode == 0",
            "it is red only through an import or collection error",
        ),
    ],
)
def test_each_refusal_has_its_own_message(check, history, body, heading):
    imports = "import sys\nfrom subprocess import DEVNULL, run\nfrom pkg import sizes"
    history.put({"test_it.py": f"{imports}\ndef test_it():\n    {body}\n"})
    code, out = check("test_it.py")
    assert (code, out.splitlines()[0]) == (1, f"## Repro refused: {heading}")
    assert "maria" not in out


@pytest.mark.usefixtures("project")
@pytest.mark.thorough
def test_a_repro_that_fails_every_other_time_is_flaky(check, tmp_path_factory):
    counter = tmp_path_factory.mktemp("elsewhere") / "test_it.py"
    counter.write_text(
        textwrap.dedent(f"""
        def test_it():
            with open({str(counter.with_name("runs"))!r}, "a") as runs:
                assert runs.write(".") and runs.tell() % 2 == 0
        """)
    )
    code, out = check(counter, times=2)
    assert (code, out.splitlines()[0]) == (1, "## Repro refused: it is flaky")


@pytest.mark.usefixtures("project")
def test_the_checkouts_code_gives_no_verdict(check, history, tmp_path):
    load = f"runpy.run_path({str(tmp_path / 'src/pkg/sizes.py')!r})"
    history.put(
        {"test_it.py": f"import runpy\ndef test_it():\n    assert {load}['clamp'](50) == 10"}
    )
    code, out = check("test_it.py")
    assert code == 3
    assert "in place of the revision's files: `src/pkg/sizes.py in the checkout`" in out


def test_an_editable_install_leads_an_isolated_child_to_the_revision(
    check, history, monkeypatch, tmp_path, tmp_path_factory
):
    history.commit({"odd/place/sizes.py": BROKEN, "conftest.py": "", ".gitignore": "_version.py"})
    history.commit({"odd/place/sizes.py": FIXED})
    links = tmp_path_factory.mktemp("links")
    (links / "sizes.py").symlink_to(tmp_path / "odd/place/sizes.py")
    (links / "editable.pth").write_text(str(tmp_path / "odd/place"))
    sites = site.getsitepackages()
    monkeypatch.setattr("site.getsitepackages", lambda: [*sites, str(links)])
    child = "import sizes, _version; assert sizes.clamp(50) == 10"
    history.put({
        "odd/place/_version.py": "",
        "conftest.py": "import what_no_revision_has",
        "test_it.py": f"""
        import subprocess, sys
        def test_it():
            assert subprocess.call([sys.executable, "-I", "-c", {child!r}], env={{}}) == 0
        """,
    })  # fmt: skip
    code, out = check("test_it.py")
    assert code == 0, out
    assert "the test files of the fixed revision" in out
    assert "ignored files of the checkout, for want of `--build`: `odd/place/_version.py`" in out


def test_a_toml_repro_is_checked_through_a_target_that_is_in_neither_revision(
    check, history, write
):
    history.commit({"cite.py": "def bad(text, known):\n    return []"})
    history.commit({"cite.py": "def bad(text, known):\n    return [text]"})
    history.put({
        "mine.py": """
        import cite, pathlib
        from redproof.fixtures.adapters import Functions, Target
        assert pathlib.Path("built").exists()
        target = Target(name="mine", functions=Functions(bad_citations=cite.bad))
        """
    })  # fmt: skip
    name = write('step = [{ expect = "bad_citations", text = "x", is = ["x"], seen = [] }]')
    code, out = check(name, "--target", "mine.py", "--build", "touch built")
    assert code == 0, out
    assert 'fails as stated: step 1: expected bad_citations is ["x"], and saw []' in out


@pytest.mark.usefixtures("project")
@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["gone.py"], 2, "no such repro or pytest file"),
        (["t.py", "--broken", "nowhere"], 2, "git knows no revision nowhere"),
        (["t.py", "--target", "reference"], 2, "--target is for a .toml repro"),
        (["r.toml", "--fails-with", "x"], 2, "--fails-with is for a pytest file"),
        (["r.toml", "--target", "gone.py"], 2, "no such target file"),
        (["t.py", "--build", "echo oh; false"], 3, "the build failed at HEAD~.\n  | oh"),
    ],
)
def test_what_cannot_be_checked_is_explained(check, history, write, words, code, message):
    history.put({"t.py": ""})
    write('step = [{ expect = "bad_citations", text = "x", is = [] }]')
    found, out = check(*words)
    assert (found, message in out) == (code, True), out


def test_it_needs_a_git_project(repro, monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    words = ("check", "t.py", "--broken", "a", "--fixed", "b")
    assert "run it in a git project" in repro(*words)[1]
    monkeypatch.setenv("PATH", str(Path(sys.executable, "nothing")))
    assert "needs git" in repro(*words)[1]
