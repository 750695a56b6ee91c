"""What can go wrong in each stage, with stand-ins for the build, pip and the gates."""

import json
import shlex
from importlib.metadata import PackageNotFoundError
from pathlib import Path
from types import SimpleNamespace

import pytest

from redproof.reports.cases.html import to_html
from redproof.reports.cases.junit import to_junit
from redproof.reports.cases.results import Case, Report, TargetResult, Verdict
from redproof.runners.verify import linked_tools, release
from redproof.runners.verify.environment import CleanEnvironment
from redproof.runners.verify.secrets import Secrets
from redproof.runners.verify.settings import Settings
from redproof.runners.verify.stages import gates

pytestmark = pytest.mark.usefixtures("unzipped")

APP = {"app/__init__.py": ""}
TABLE = "\n[tool.redproof.verify]\n"
STAGE = "\n[[tool.redproof.verify.stages]]\nname = 'mine'\n"
NO_SUITE = ("--skip", "tests", "--skip", "mutation")
WHEEL = "app-1-py3-none-any.whl"


@pytest.fixture
def linked(monkeypatch):
    """Lend nothing, and give the names that were asked for, by stage."""
    asked, linking = {}, linked_tools.linking

    def note(environment, work, names):
        asked[work.name] = names
        return linking(environment, work, [])

    monkeypatch.setattr(release, "linking", note)
    return asked


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("pass", ("failed", "The build made 0 wheels, not one.")),
        ("(out / 'a.whl').touch()", ("failed", "a.whl is not a valid wheel: BadZipFile(")),
        ("open('gone')", ("failed", "[Errno 2] No such file or directory: 'gone'.")),
        (None, ("empty", "The wheel holds no module.")),
    ],
)
def test_a_build_must_give_one_wheel_with_code(project, body, verdict):
    run = project({"tools/backend.py": f"def build_wheel(out): {body}"} if body else {}).verify()
    result, reason = run.verdict("build")
    assert (result, reason[: len(verdict[1])]) == verdict
    assert run.verdict("install") == ("skipped", "It needs the stage build.")


@pytest.mark.parametrize(
    ("spoilt", "stage", "reason"),
    [
        ({1}, "install", "Not installed as the wheel holds it: app/__init__.py."),
        ({3}, "dependencies", ""),
        ({3, 4}, "dependencies", "Not installed as the wheel holds it: app/__init__.py."),
    ],
)
def test_the_wheel_is_put_back_if_a_dependency_replaces_it(
    project, unzipped, monkeypatch, spoilt, stage, reason
):
    def install(environment, *arguments, unzip=CleanEnvironment.install, **options):
        unzip(environment, *arguments, **options)
        if len(unzipped) in spoilt:
            (environment.site / "app/__init__.py").write_text("older = True")

    monkeypatch.setattr(CleanEnvironment, "install", install)
    extras = 'metadata = "Provides-Extra: test\\nProvides-Extra: tests\\n"'
    run = project(APP | {"requirements-test.txt": ""}, extras).verify(*NO_SUITE)
    assert run.verdict(stage) == ("failed" if reason else "passed", reason)
    later = [
        ["--requirement=requirements-test.txt"],
        ["--", f"{WHEEL}[test,tests]"],
        ["--force-reinstall", "--no-deps", WHEEL],
    ]
    assert unzipped == [["--", WHEEL], *later * (stage == "dependencies")]


def test_requirements_are_installed_together_with_the_wheel(project, unzipped):
    run = project(APP, TABLE + "requirements = ['a>=1']").verify(*NO_SUITE)
    assert (run.verdict("dependencies")[0], unzipped[1:]) == ("passed", [["--", WHEEL, "a>=1"]])


def test_an_extra_that_the_wheel_lacks_fails_its_stage(project):
    result, reason = project(APP, TABLE + "extras = ['qa']").verify().verdict("dependencies")
    assert (result, reason.endswith("the wheel has no extra `qa`.")) == ("failed", True)


def test_an_entry_with_its_own_arguments_may_be_silent_but_not_fail(project):
    files = APP | {"app/mute.py": "", "app/bad.py": "exit(4)"}
    entries = "entry_points = { 'python -m app.mute' = [], 'python -m app.bad' = ['-x'] }"
    run = project(files, TABLE + entries).verify(*NO_SUITE)
    assert run.verdict("entry-points") == ("failed", "`python -m app.bad -x` exited with 4.")
    assert run.stage("entry-points")["counts"] == {"passed": 1}


@pytest.mark.parametrize(
    ("code", "metadata", "names"),
    [
        ("(", "Requires-Dist: redproof; extra == 'test'", ["pytest"]),
        ("", "Requires-Dist: Redproof", ["pytest", "redproof"]),
        ("import redproof.fixtures", "", ["pytest", "redproof"]),
        ("request.getfixturevalue('state_dir')", "", ["pytest", "redproof"]),
        ("def test_it(state_dir): pass", "", ["pytest", "redproof"]),
        ("def state_dir(): pass\ndef test_it(state_dir): pass", "", ["pytest"]),
    ],
)
def test_redproof_is_linked_only_to_a_project_that_uses_it(project, linked, code, metadata, names):
    settings = f'metadata = "{metadata}"{STAGE}command = "true"'
    project(APP | {"test_a.py": code}, settings).verify(*NO_SUITE)
    assert linked["mine"] == names


def test_only_what_is_missing_or_too_old_is_linked(monkeypatch):
    ours = {"pytest": ["old>=2", "new>=2", "app>=2"], "old": []}
    monkeypatch.setattr(
        linked_tools,
        "distribution",
        lambda name: SimpleNamespace(version="2", requires=ours.get(name)),
    )
    versions = {"old": "1", "new": "3", "app": "1"}
    environment = SimpleNamespace(
        distributions=lambda: {name: SimpleNamespace(version=v) for name, v in versions.items()},
        wheel=SimpleNamespace(name="app"),
    )
    assert list(linked_tools._missing(environment, None, ["pytest"])) == ["pytest", "old"]


@pytest.mark.parametrize(
    ("requires", "reason"),
    [
        (["gone"], "redproof needs gone, which is missing. Install it."),
        ([], "pytest does not list its files. Install it with pip or uv."),
    ],
)
def test_what_cannot_be_linked_is_named(project, monkeypatch, requires, reason):
    def distribution(name):
        if name == "gone":
            raise PackageNotFoundError(name)
        return SimpleNamespace(version="1", requires=requires, files=None)

    monkeypatch.setattr(linked_tools, "distribution", distribution)
    assert project(APP).verify().verdict("tests") == ("failed", reason)


def test_tests_that_get_past_the_wheel_or_change_it_do_not_pass(project):
    test = """
        import sys, types, pathlib, app

        def test_it():
            for name, file in (("app.core", "app/core.py"), ("lost", "app/sub/lost.py")):
                sys.modules[name] = types.ModuleType(name)
                sys.modules[name].__file__ = file
            pathlib.Path(app.__file__).write_text("patched = True")
    """
    files = APP | {"app/core.py": "a = 1", "app/sub/lost.py": "b = 2", "test_a.py": test}
    run = project(files).verify()
    assert run.stage("tests")["counts"] == {"passed": 1}
    assert run.stage("tests")["reasons"] == [
        "`app.core` was loaded from app/core.py, and not from the installed wheel.",
        "`lost` was loaded from app/sub/lost.py, and is missing from the wheel.",
        "It changed the installed wheel: app/__init__.py.",
    ]


@pytest.mark.parametrize(("words", "watched"), [("redproof mutate", "z"), ("redproof cases", "n")])
def test_a_pytest_that_is_meant_to_fail_is_not_watched(project, linked, words, watched):
    command = f"command = ': {words}; test -{watched} \"$REDPROOF_PYTEST_LOG\"'"
    assert project(APP, STAGE + command).verify(*NO_SUITE).verdict("mine") == ("passed", "")
    assert linked["mine"] == ["pytest", "redproof"]


@pytest.mark.usefixtures("linked")
@pytest.mark.parametrize(("code", "result"), [(1, "failed"), (3, "empty")])
def test_the_cases_are_counted_and_their_reports_hold_no_secret(
    project, monkeypatch, tmp_path, code, result
):
    secret, asked = "tr0ub4dor<&>\"'é", []
    monkeypatch.setenv("DB_PASSWORD", secret)
    cases = [Case("a::b", "a", "p", v, 0, "", f"{secret} {secret!r}") for v in list(Verdict)[:2]]
    report = Report(1, [TargetResult("one", "", cases)])
    (made := tmp_path / "made").mkdir()
    for name, form in {"json": Report.to_json, "html": to_html, "xml": to_junit}.items():
        (made / f"cases.{name}").write_bytes(form(report))

    def stand_in(_, *arguments):
        asked.extend(arguments[:-1])
        copy = shlex.join(["cp", "-R", str(made), arguments[-1].removeprefix("--out=")])
        return ["sh", "-c", f"{copy}; exit {code}"]

    monkeypatch.setattr(gates, "_redproof", stand_in)
    run = project(APP, TABLE + "targets = ['a.toml', 'b.py']").verify(*NO_SUITE)
    assert asked == ["cases", "--target=a.toml", "--target=b.py"]
    assert (run.verdict("cases")[0], run.stage("cases")["counts"]) == (
        result,
        {"kept": 1, "broken": 1},
    )
    texts = [path.read_text("utf-8") for path in (run.root / ".redproof/verify/cases").iterdir()]
    assert [("tr0ub4dor" in text, "*" * 12 in text) for text in texts] == [(False, True)] * 3


@pytest.mark.usefixtures("linked")
def test_named_repros_must_exist_and_are_run_with_their_arguments(project, monkeypatch):
    settings = TABLE + "repros = ['bugs']\nrepro_args = ['--times=2']"
    run = project(APP, settings).verify(*NO_SUITE)
    assert run.verdict("repros") == ("empty", "No repro matches `bugs`.")
    monkeypatch.setattr(gates, "_redproof", lambda _, *arguments: ["true", *arguments])
    stage = project({"bugs/a.toml": ""}, settings).verify(*NO_SUITE).stage("repros")
    assert (stage["result"], stage["counts"]) == ("passed", {"files": 1})
    assert stage["commands"][0]["words"][1:] == ["repro", "run", "--times=2", "bugs/a.toml"]


def test_a_secret_is_hidden_in_a_pages_data_and_a_key_files_path_is_not(monkeypatch):
    monkeypatch.setenv("A_TOKEN", "tr0ub4dor<3")
    monkeypatch.setenv("SSL_KEY_FILE", path := str(Path(__file__).resolve()))
    secrets = Secrets(Settings(repro_args=["--token", "on-the-line"]))
    text = json.dumps("tr0ub4dor<3").replace("<", "\\u003c") + f" on-the-line {path}"
    assert secrets.hide(text) == f'"{"*" * 16}" {"*" * 11} {path}'


@pytest.mark.usefixtures("linked")
@pytest.mark.parametrize("answers", [True, False])
def test_shipped_python_that_the_gate_left_out_is_named(project, monkeypatch, answers):
    def stand_in(_, *arguments):
        """At first it takes one file. Asked about others, it finds mutants in the second."""
        asked = "control.py" in arguments
        names = ["control.py", "shipped1.py"] * answers if asked else ["app/core.py"]
        report = {"files": {name: {"mutants": [{"status": "Killed"}]} for name in names}}
        out = arguments[-1].removeprefix("--out=")
        script = 'mkdir "$1"; echo "$2" >"$1/mutation.json"; grep -q mutmut pyproject.toml'
        return ["sh", "-ec", script, "-", out, json.dumps(report)] if names else ["false"]

    monkeypatch.setattr(gates, "_redproof", stand_in)
    names = ("core", "alias", "missed", "waived", "_version", "test_shipped")
    files = {f"app/{name}.py": f"{name} = 1" for name in names}
    settings = f"[tool.redproof]\noperators = 'mutmut'{TABLE}unmutated = ['app/waived.py']"
    app = project(files | {"app/__init__.py": "'Text.'\nimport os"}, settings)
    stage = app.verify("--skip", "tests").stage("mutation")
    reason = "app/missed.py is shipped, and" if answers else "The gate could not be asked about"
    assert (stage["result"], [each.startswith(reason) for each in stage["reasons"]]) == (
        "empty",
        [True],
    )
    assert [note.rpartition(" ")[2] for note in stage["notes"][:2]] == [
        "app/_version.py.",
        "app/waived.py.",
    ]
