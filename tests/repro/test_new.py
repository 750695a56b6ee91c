import json
import tomllib
from pathlib import Path

import pytest
import requests

from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.provider import Provider
from redproof.fixtures.recording import record
from redproof.fixtures.repro import Repro, Result, play
from redproof.reports.cases.results import Case, Finding, Verdict
from redproof.runners.repro import new, playing
from redproof.runners.repro.capture.case_log import Capture
from redproof.runners.repro.capture.case_run import CaseRun

KEY = "sk-" + "proj-Zq81hTw0Lk5Vn3Xb7Rc2Md9F"


def made(name="repro.toml"):
    return tomllib.loads(Path(name).read_text("utf-8"))


def test_the_blank_form_names_the_platform_and_can_be_played(repro, careless):
    code, _ = repro("new", "--title", "It hangs", "--target", careless)
    assert (code, made()["title"], made()["found"]["release"]) == (0, "It hangs", "0.9")
    assert made()["target"] == "careless.py"
    assert "# What you do" in Path("repro.toml").read_text()
    assert play(Repro.load("repro.toml"), load_target(careless)).result is Result.PASSES


def test_a_failed_case_becomes_a_repro_in_abstract_actions(repro, careless):
    case = "parsers/test_bad_calls.py::test_a_bad_call_writes_no_file[cut-arguments]"
    code, out = repro("new", "--case", case, "--target", careless)
    assert (code, "It still fails on careless" in out) == (0, True), out
    assert made()["title"] == "careless, after the fault cut_arguments: it wrote 'hel' for 'hello'"
    assert made()["found"]["exchange"].splitlines()[:4] == [
        "Request 1",
        "  sent as user: Do job 1.",
        '  answered: put({"file": "note.txt", "text": "hello"})',
        "  with the fault: CutArguments()",
    ]
    assert "it also fails in an empty folder" in out
    assert made()["promise"] == "A cut or malformed tool call never runs"
    assert made()["model"] == [
        {
            "calls": [{"write": "note.txt", "content": "hello"}],
            "faults": [{"kind": "cut_arguments"}],
        }
    ]
    assert made()["step"] == [
        {"do": "submit", "prompt": "Do job 1."},
        {"do": "wait"},
        {"expect": "file", "path": "note.txt", "is": False, "seen": "hel"},
    ]


@pytest.mark.usefixtures("nowhere_else")
def test_a_case_of_a_function_becomes_one_step(repro, careless):
    assert (
        repro("new", "--case", "test_an_unknown_upper_case_id_fails", "--target", careless)[0] == 0
    )
    (step,) = made()["step"]
    assert (step["text"], step["is"], step["seen"]) == (
        "It rains [E:UNKNOWN].",
        ["[E:UNKNOWN]"],
        [],
    )


@pytest.mark.parametrize(
    ("case", "code", "message"),
    [
        ("test_an_empty_marker_fail", 2, "Try test_an_empty_marker_fails."),
        ("upper-case-citation", 2, "is a repro already"),
        ("test_an_empty_marker_fails", 3, "did not fail on reference"),
    ],
)
def test_only_a_case_that_fails_makes_one(repro, case, code, message):
    found, out = repro("new", "--case", case)
    assert (found, message in out, Path("repro.toml").exists()) == (code, True, False)


@pytest.fixture
def recorded(tmp_path):
    with Provider() as service, record(tmp_path / "tape.json", service.url) as recorder:
        service.fail(500, f"No luck for maria@example.org with {KEY}")
        prompt = f"My key is {KEY}, in /home/mlopez."
        body = {"model": "m", "messages": [{"role": "user", "content": prompt}]}
        requests.post(f"{recorder.url}/v1/chat/completions", json=body)
    return "tape.json"


@pytest.mark.usefixtures("nowhere_else")
def test_a_recording_becomes_a_repro_with_no_personal_data(repro, careless, recorded):
    code, out = repro("new", "--recording", recorded, "--target", careless)
    assert code == 0, out
    assert made()["step"][0]["prompt"] == f"My key is {'*' * len(KEY)}, in /home/******."
    assert made()["step"][1] == {"expect": "state", "is_not": "done", "seen": "done"}
    assert "maria" not in Path("repro.toml").read_text() + out
    words = ("--recording", recorded, "--target", careless, "--expect", "done", "--force")
    code, out = repro("new", *words)
    assert (code, "it passes. Edit it until it fails" in out) == (1, True)


def test_a_recorded_call_is_written_and_not_played(repro, tmp_path):
    with Provider() as service, record(tmp_path / "tape.json", service.url) as recorder:
        service.call_tool("shell", {"command": "touch it"})
        body = {"model": "m", "stream": True, "messages": [{"role": "user", "content": "Go."}]}
        requests.post(f"{recorder.url}/v1/chat/completions", json=body)
    code, out = repro("new", "--recording", "tape.json", "--title", "Mine")
    assert (code, "did not play it" in out, made()["step"][0]["prompt"]) == (2, True, "Go.")
    assert made()["title"] == "Mine"
    assert 'joins up to: {"command": "touch it"}' in out


def test_an_edited_recording_is_refused(repro, recorded):
    tape = json.loads(Path(recorded).read_text())
    Path(recorded).write_text(json.dumps(tape | {"exchanges": []}))
    code, out = repro("new", "--recording", recorded)
    assert (code, "changed since it was recorded" in out) == (2, True)


def test_a_recording_with_no_prompt_is_refused(repro, tmp_path):
    with Provider() as service, record(tmp_path / "tape.json", service.url) as recorder:
        service.reply("a")
        body = {"model": "m", "messages": [{"role": "system", "content": "Be brief."}]}
        requests.post(f"{recorder.url}/v1/chat/completions", json=body)
    code, out = repro("new", "--recording", "tape.json")
    assert (code, "holds no prompt to a model" in out) == (2, True)


def test_a_file_that_has_no_verdict_is_written_with_the_reason(repro, write, careless):
    name = write('step = [{ expect = "parse_text_calls", text = "", is = [] }]')
    code, out = repro("new", "--from", name, "--target", careless, "--title", "Mine")
    assert (code, made()["title"]) == (3, "Mine")
    assert "careless lacks the function parse_text_calls" in out


CITING = {"expect": "bad_citations", "text": "[E:UNKNOWN]"}
SOUND = CITING | {"is": ["[E:UNKNOWN]"]}


def case_run(verdict, endings=(), lost=()):
    finding = Finding([], "a citation fails", "it passed", [], None)
    finding = None if verdict in (Verdict.KEPT, Verdict.NOT_SUPPORTED) else finding
    judged = Case("a.py::test_it[x]", "a", "A promise", verdict, 0, "", "a note", finding)
    return CaseRun(judged, Capture({"model": [], "step": []}, [*endings], None, [*lost]), "Sent.")


@pytest.fixture
def nowhere_else(monkeypatch):
    monkeypatch.setattr(new, "_try_elsewhere", lambda *_: None)


@pytest.mark.usefixtures("nowhere_else")
@pytest.mark.parametrize(
    ("target", "endings", "lost", "why_not"),
    [
        ("careless", [CITING, SOUND | {"seen": 1}, SOUND], [], None),
        ("reference", [CITING | {"is": 1}], [], None),
        ("careless", [CITING], [], "repro.toml: step 1: give exactly one of"),
        ("careless", [CITING | {"is": []}], [], "played again as steps, it passes."),
        ("careless", [CITING | {"is": 1}], [], "as steps, on the reference runtime it fails"),
        ("careless", [SOUND], ["a room"], "no step can say a room"),
        ("reference", [], [], "no step can make its assertion"),
    ],
)
def test_steps_must_fail_here_and_not_on_the_reference_or_the_repro_names_its_case(
    repro, careless, monkeypatch, target, endings, lost, why_not
):
    monkeypatch.setattr(new, "run_case", lambda *_: case_run(Verdict.BROKEN, endings, lost))
    target = careless if target == "careless" else target
    code, out = repro("new", "--case", "case", "--target", target, "--title", "Mine")
    assert (code, made()["title"]) == (0, "Mine"), out
    if why_not:
        assert f"no steps of its own: {why_not}" in out
        assert (made()["case"], made()["found"]["exchange"]) == ("test_it[x]", "Sent.")
    assert ("step" in made(), "case" in made()) == (not why_not, bool(why_not))


@pytest.mark.parametrize(
    ("verdict", "said"),
    [(Verdict.NO_VERDICT, "no verdict. it passed"), (Verdict.NOT_SUPPORTED, "not supported. a")],
)
def test_a_case_with_no_verdict_makes_none(repro, monkeypatch, verdict, said):
    monkeypatch.setattr(new, "run_case", lambda *_: case_run(verdict, [SOUND]))
    code, out = repro("new", "--case", "case")
    assert (code, f"Its verdict is: {said}" in out, Path("repro.toml").exists()) == (3, True, False)


@pytest.mark.parametrize(
    ("verdict", "code"),
    [
        (Verdict.BY_DESIGN, 1),
        (Verdict.KEPT, 0),
        (Verdict.NOT_SUPPORTED, 3),
        (Verdict.NO_VERDICT, 3),
    ],
)
def test_a_repro_that_names_a_case_has_that_cases_result(repro, write, monkeypatch, verdict, code):
    monkeypatch.setattr(playing, "run_case", lambda *_: case_run(verdict))
    assert repro("run", write('case = "test_it"'))[0] == code


def test_a_named_case_is_run_by_the_command_alone(repro, write, careless):
    name = write('case = "test_an_unknown_upper_case_id_fails"')
    code, out = repro("run", name, "--target", careless)
    assert (code, "It fails as stated: it gave []" in out) == (1, True), out
    assert repro("shrink", name)[0] == 2
    assert play(Repro.load(name), load_target(careless)).result is Result.NO_VERDICT
    code, out = repro("run", write('case = "test_that_is_gone"'))
    assert (code, "no case is named test_that_is_gone" in out) == (3, True)


def test_a_case_that_pytest_cannot_run_makes_none(repro, monkeypatch):
    monkeypatch.setenv("PYTEST_PLUGINS", "absent")
    code, out = repro("new", "--case", "test_an_empty_marker_fails")
    assert (code, "test_an_empty_marker_fails did not run" in out) == (3, True), out


KNOWING = """
from redproof.fixtures.adapters import Functions, Known, Target
known = [Known("test_an_empty_marker_fails", "it was once")]
functions = Functions(bad_citations=lambda text, known: ["[E:]"])
target = Target(name="cured", functions=functions, known=known)
"""


def test_a_known_failure_that_passes_makes_none(repro):
    Path("cured.py").write_text(KNOWING)
    code, out = repro("new", "--case", "test_an_empty_marker_fails", "--target", "cured.py")
    assert (code, out.endswith("did not fail on cured.py, so there is no repro.\n")) == (3, True), (
        out
    )


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["test_an_empty_marker_fails[x]"], 2, "has no parameters [x]."),
        (["test_an_empty_marker_fails", "--point", "cut:1"], 2, "has no point cut:1."),
    ],
)
def test_a_case_that_cannot_be_run_as_asked_makes_none(repro, careless, words, code, message):
    found, out = repro("new", "--target", careless, "--case", *words)
    assert (found, message in out, Path("repro.toml").exists()) == (code, True, False), out


def test_what_a_step_saw_is_masked_and_the_result_is_played_again(repro, write):
    Path("leaky.py").write_text(KNOWING.replace('["[E:]"]', '["maria" + "@example.org"]'))
    name = write('step = [{ expect = "bad_citations", text = "", is = [] }]')
    code, out = repro("new", "--from", name, "--target", "leaky.py")
    assert (code, "it fails in another way" in out) == (1, True), out
    assert made()["step"][0]["seen"] == ["*" * len("maria@example.org")]
