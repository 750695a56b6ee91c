"""Whole runs. Each costs seconds, so a test that has one asks all that it can of it."""

import hashlib
import importlib.metadata
import json
import os
import platform
import subprocess
import sys
import tomllib
from pathlib import Path

import psutil
import pytest

QUICK = """
[tool.redproof.verify]
build_args = ["--wheel", "--no-isolation"]
"""
MAIN = """
    import sys

    def main():
        print(sys.argv)
"""
REPRO = """
    version = 1
    title = "A known citation is refused"
    step = [{ expect = "bad_citations", text = "[E:a]", known = ["a"], is = [], seen = ["[E:a]"] }]
"""


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def plain_pytest_passes(project):
    command = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider"]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=project.root, env=env, capture_output=True).returncode == 0


def test_a_sound_project_passes_and_gets_a_receipt_for_its_bytes(project, monkeypatch):
    files = {
        "src/app/__init__.py": MAIN,
        "src/app/__main__.py": "from app import main\nmain()\n",
        "tests/test_app.py": """
            import runpy, pytest, app

            def test_it(capsys):
                runpy.run_module("app")
                assert capsys.readouterr().out.startswith("[")

            @pytest.mark.skip
            def test_later(): pass
        """,
        "tools/report.py": "import app, json\nprint(json.dumps([app.__file__]))",
        "README.md": "# App\n[Top](#app)\n",
    }
    settings = """
        scripts.app = "app:main"

        [tool.pytest.ini_options]
        pythonpath = ["src"]

        [tool.redproof]
        jobs = 1
        exclude = ["tools"]

        [[tool.redproof.verify.stages]]
        name = "report"
        command = "mkdir out; python tools/report.py >out/a.json"
        artifacts = [{ path = "out/a.json", text = "site-packages/app/__init__.py" }]
    """
    app = project(files, settings)
    app.commit()
    app.write({"notes.txt": "new"})
    monkeypatch.setenv("PYTHONPATH", str(app.root / "src"))
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k nothing")

    run = app.verify()

    assert run.code == 0, run.printed
    receipt = run.receipt
    assert (receipt["version"], receipt["result"]) == (1, "passed")
    assert [stage["name"] for stage in receipt["stages"]] == [
        *("build", "install", "entry-points", "tests", "mutation", "docs", "report")
    ]
    assert list(receipt["absent"]) == ["dependencies", "cases", "repros"]
    assert run.stage("entry-points")["counts"] == {"passed": 2}
    assert run.stage("tests")["counts"] == {"passed": 1, "skipped": 1}
    assert list(run.stage("mutation")["counts"]) == ["killed"]
    assert (receipt["commit"], receipt["uncommitted"]) == (
        app.git("rev-parse", "HEAD"),
        ["notes.txt"],
    )
    assert receipt["platform"]["python"] == platform.python_version()
    assert receipt["packages"] == {"app": "1"}
    names = {*files, "pyproject.toml", "tools/backend.py", "notes.txt"}
    assert receipt["sources"] == {name: sha256(app.root / name) for name in names}
    made = {
        name: digest for stage in receipt["stages"] for name, digest in stage["artifacts"].items()
    }
    assert made == {name: sha256(app.root / name) for name in made}
    assert {name.rpartition("/")[2] for name in made} == {
        *("app-1.tar.gz", "app-1-py3-none-any.whl", "mutation.json", "a.json")
    }
    assert "1 passed, 1 skipped" in (app.root / run.stage("tests")["log"]).read_text()
    assert (app.root / ".redproof/receipt.txt").read_text().endswith("\nVerified.\n")
    assert app.git("status", "--porcelain") == "?? notes.txt\n?? out/"

    check = ("--check", ".redproof/receipt.json")
    assert app.verify(*check).code == 0
    app.write({"out/a.json": "[]", "README.md": "", "src/app/new.py": ""})
    (app.root / "notes.txt").unlink()
    checked = app.verify(*check)
    assert checked.code == 1
    assert checked.printed.splitlines()[:-1] == [
        "README.md has changed.",
        "notes.txt was removed.",
        "out/a.json has changed.",
        "src/app/new.py was added.",
    ]


@pytest.mark.usefixtures("unzipped")
def test_a_data_file_missing_from_the_wheel_is_caught_though_pytest_is_green(project):
    files = {
        "app/__init__.py": """
            from pathlib import Path

            def words(language):
                return Path(__file__).with_name(language + ".txt").read_text()

            def answer():
                import helper
                return helper.ANSWER
        """,
        "app/en.txt": "hello",
        "helper.py": "ANSWER = 42",
        "app/tests/__init__.py": "",
        "app/tests/test_app.py": """
            from .. import answer, words

            def test_words(): assert words("en") == "hello"
            def test_answer(): assert answer() == 42
        """,
    }
    app = project(files, QUICK)
    assert plain_pytest_passes(app)
    run = app.verify()
    assert run.code == 1
    assert run.stage("build")["notes"] == [
        "In a package's folder, but not in the wheel: app/en.txt."
    ]
    result, reasons = run.verdict("tests")
    assert result == "failed"
    assert run.stage("tests")["counts"] == {"passed": 1, "failed": 1}
    assert "FileNotFoundError" in reasons
    assert (
        "app/__init__.py imports `helper`, which is in the sources but not in the wheel" in reasons
    )
    assert run.verdict("mutation") == ("skipped", "It needs the stage tests.")


@pytest.mark.usefixtures("unzipped")
def test_a_data_file_that_the_code_names_is_missed_with_no_test(project):
    files = {"app/__init__.py": "NAME = 'data/en.txt'", "app/data/en.txt": "", "app/a.po": ""}
    files |= {"app/dev.py": "NAME = 'dev.ini'", "app/dev.ini": ""}
    app = project(files, QUICK + "unshipped = ['*.ini']")
    run = app.verify()
    assert run.code == 1
    [reason] = run.stage("build")["reasons"]
    assert reason.startswith("app/data/en.txt is missing from the wheel, and app/__init__.py names")
    checked = app.verify("--check", ".redproof/receipt.json")
    assert checked.code == 1
    assert "did not pass: build failed; install, " in checked.printed


def test_a_python_m_entry_that_fails_is_caught_though_pytest_is_green(project):
    files = {
        "app/__init__.py": MAIN + "\n    def mute(): pass\n",
        "app/__main__.py": "from app import mian\nmian()\n",
        "test_app.py": "import app\ndef test_it(): app.main()\n",
        # This mode loads the package by its path, and must still get the wheel's.
        "pytest.ini": "[pytest]\naddopts = --import-mode=importlib --doctest-modules\n",
        "app/tests/__init__.py": "",
        "app/tests/test_inside.py": "import app\ndef test_it(): assert 'site-p' in app.__file__\n",
    }
    run = project(files, 'scripts = { app = "app:main", mute = "app:mute" }' + QUICK).verify(
        "--skip", "mutation"
    )
    assert run.code == 1
    assert run.verdict("tests") == ("passed", "")
    result, reasons = run.verdict("entry-points")
    assert (result, run.stage("entry-points")["counts"]) == ("failed", {"passed": 1})
    assert "`python -m app --help` exited with 1" in reasons
    assert "cannot import name 'mian'" in reasons
    assert "`mute --help` printed nothing" in reasons


@pytest.mark.usefixtures("unzipped")
def test_a_suite_that_skipped_everything_is_no_pass(project):
    files = {
        "app/__init__.py": "",
        "test_app.py": "import app, pytest\n@pytest.mark.skip\ndef test_it(): pass\n",
        "test_other.py": "import pytest\npytest.importorskip('absent')\n",
        "cases/test_aside.py": "def test_it(): pass\n",
        "pytest.ini": "[pytest]\nnorecursedirs = cases\n",
    }
    run = project(files, QUICK).verify()
    assert (run.code, run.receipt["result"], run.verdict("tests")[0]) == (3, "empty", "empty")
    assert run.stage("tests")["counts"] == {"passed": 0, "skipped": 1, "skipped_files": 1}
    assert run.verdict("cases") == ("empty", "No test imported the installed wheel.")
    assert run.printed.endswith("Not verified: tests, cases empty; mutation skipped.\n")


@pytest.fixture
def _present_requirements(tmp_path, monkeypatch):
    """An editable install lists those of the day when it was made."""
    ours = importlib.metadata.distribution("redproof")
    table = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    lines = ["Metadata-Version: 2.1", "Name: redproof", f"Version: {ours.version}"]
    lines += (f"Requires-Dist: {line}" for line in table["project"]["dependencies"])
    (info := tmp_path / "site" / f"redproof-{ours.version}.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("\n".join(lines))
    (info / "RECORD").write_text(f"{info.name}/METADATA,,")
    (info / "entry_points.txt").write_text(ours.read_text("entry_points.txt"))
    monkeypatch.syspath_prepend(info.parent)


@pytest.mark.usefixtures("_present_requirements")
@pytest.mark.thorough
def test_an_uncovered_mutant_is_caught_and_redproof_needs_no_index(project):
    files = {
        # A lone module under src, and a fixture that redproof must be linked for.
        "src/app.py": "def sign(x):\n    return x or -1\n",
        "test_app.py": "import app\ndef test_it(state_dir): assert app.sign(2) == 2\n",
        "cases/repros/a.toml": REPRO,
    }
    run = project(
        files, "[tool.redproof]\njobs = 1" + QUICK + "requirements = ['redproof>0']"
    ).verify()
    assert run.code == 1
    for stage in ("dependencies", "tests", "repros"):
        assert run.verdict(stage) == ("passed", "")
    result, reasons = run.verdict("mutation")
    assert result == "failed"
    assert "never covered." in reasons.splitlines()[-1]
    assert set(run.stage("mutation")["counts"]) == {"killed", "no_coverage"}


@pytest.mark.usefixtures("unzipped")
def test_added_stages_catch_a_stale_artifact_and_keep_secrets(project, monkeypatch, tmp_path):
    secrets = {
        "ACME_API_KEY": "open-sesame-1",
        "DB_PASSWORD": 'tr0ub4dor"&3',
        "MIRROR": "https://me:in-the-url@example.org/",
    }
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("OTHER_API_KEY", raising=False)
    root, pid = tmp_path / "app", tmp_path / "pid"
    stages = {
        "stale": "command = ['true']\nartifacts = [{ path = 'old.json' }]",
        "lazy": "command = 'true'\nartifacts = [{ path = 'new.json' }]",
        "moved": "command = 'mv older.json b.json'\nartifacts = [{ path = 'b.json' }]",
        "torn": "command = 'echo [1, >c.json'\nartifacts = [{ path = 'c.json' }]",
        "folder": "command = 'true'\nartifacts = [{ path = 'app', format = 'zip' }]",
        "red": "command = 'false; true'",
        "late": f"command = 'sleep 60 & echo $! >{pid}; sleep 60'\ndeadline = 1",
        "offline": "command = 'test -z \"$ACME_API_KEY\"; test -x $VIRTUAL_ENV/bin/pip'",
        "edit": f"command = 'echo more >>{root}/app/__init__.py'",
        "live": "command = 'printf ghp_%s a1B2a1B2a1B2a1B2a1B2; : --token on-the-line; echo; env | "
        "grep -e ^ACME -e ^DB_ -e ^MIRROR; exit 1'\nreal_provider = true",
        "keyless": "command = 'true'\nreal_provider = true\nneeds_env = ['OTHER_API_KEY']",
        "all skipped": "command = 'pytest -q'\nreal_provider = true",
    }
    tables = (
        f"[[tool.redproof.verify.stages]]\nname = '{n}'\n{rest}\n" for n, rest in stages.items()
    )
    files = {
        "app/__init__.py": "",
        "old.json": "{}",
        "older.json": "{}",
        "test_live.py": "import pytest\n@pytest.mark.skip\ndef test_it(): pass\n",
    }
    app = project(files, QUICK + "".join(tables))
    os.utime(root / "older.json", (0, 0))

    run = app.verify("--skip", "tests", "--skip", "mutation")

    assert run.code == 1
    assert run.verdict("stale") == (
        "failed",
        "old.json was not made by this run. The file of that name in the project is stale.",
    )
    assert (root / "old.json").read_text() == "{}"
    assert run.verdict("lazy") == ("failed", "new.json was not made by this run.")
    assert run.verdict("moved")[1].startswith("b.json is stale")
    assert run.verdict("torn")[1].startswith("c.json does not reopen as json")
    assert run.verdict("folder") == ("failed", "app is a folder, or is outside the project.")
    assert run.verdict("red") == ("failed", "It exited with 1.")
    assert run.verdict("late") == ("timed_out", "Its deadline of 1 s passed.")
    assert run.stage("late")["commands"][0]["exit_code"] is None
    assert not (pid.exists() and pid.read_text() and psutil.pid_exists(int(pid.read_text())))
    assert run.verdict("offline") == ("passed", "")
    assert run.receipt["changed_during_run"] == ["app/__init__.py has changed"]
    apart = {stage["name"]: stage["result"] for stage in run.receipt["real_provider_stages"]}
    assert apart == {"live": "failed", "keyless": "skipped", "all skipped": "empty"}
    assert "ACME_API_KEY=*************\n" in (root / run.stage("live")["log"]).read_text()
    written = [path for path in (root / ".redproof").rglob("*") if path.is_file()]
    everything = run.printed + "".join(path.read_text("latin-1") for path in written)
    for secret in ("open-sesame", "tr0ub4dor", "in-the-url", "on-the-line", "ghp_a1B2"):
        assert secret not in everything
    assert json.dumps(run.receipt["real_provider_stages"]).count("--token ***") == 1


@pytest.mark.usefixtures("_present_requirements", "unzipped")
@pytest.mark.thorough
def test_shipped_code_outside_the_gates_scope_is_no_pass(project):
    files = {
        "app/__init__.py": "from os import sep\nalias = sep\n",
        "app/core.py": "def add(a, b):\n    return a + b\n",
        "src/other.py": "def sign(x):\n    return x > 0\n",
        "test_app.py": "from app.core import add\ndef test_it(): assert add(2, 3) == 5\n",
    }
    run = project(files, "[tool.redproof]\njobs = 1\npaths = ['app']" + QUICK).verify()
    [reason] = run.stage("mutation")["reasons"]
    assert (run.code, reason.startswith("src/other.py is shipped, and the gate never")) == (3, True)
