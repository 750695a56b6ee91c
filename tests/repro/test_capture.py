"""What a case does, as `redproof repro new` writes it down."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from redproof.fixtures.adapters import Flow, Limits, RefusedError, State, Tools
from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.provider import Answer, Call, Provider, Raw, Usage
from redproof.fixtures.repro import Repro, Result, play
from redproof.fixtures.trial import Model, Trial
from redproof.fixtures.trial.provider import TrialProvider
from redproof.injectors import crash, wire
from redproof.injectors.streams import sweep_cuts
from redproof.injectors.sweep import LISTENERS, Point, sweep
from redproof.runners.repro.capture import plugin
from redproof.runners.repro.capture.answers import entries
from redproof.runners.repro.capture.case_log import CaseLog
from redproof.runners.repro.capture.functions import logged
from redproof.runners.repro.capture.listener import StepListener

BY_SHELL = Tools(write=(), read=(), by_shell=("write", "read"))
FURTHER = {"description": ".", "command": ["sh", "-c"]}


@pytest.fixture(autouse=True)
def no_listener_is_left():
    token = LISTENERS.set(())
    yield
    LISTENERS.reset(token)


@pytest.fixture
def watch(tmp_path):
    """Run a case in this process, on the reference runtime, and give what its failure left."""

    def run(case, *comparisons):
        with Trial(load_target("reference"), tmp_path) as trial:
            trial.events.listeners.append(StepListener(trial, log := CaseLog(trial)))
            LISTENERS.set((log,))
            with pytest.raises((AssertionError, RefusedError, pytest.fail.Exception)) as raised:
                case(trial, trial.model)
            log.comparisons += comparisons
            return log.capture(raised.value)

    return run


def test_what_a_case_does_is_played_again_as_it_was(watch):
    def case(trial, model):
        (trial.workspace / "a.txt").write_bytes(b"\xff")
        trial.run()
        latch = trial.latch()
        model.calls(model.read("a.txt"), Call("other"), model.shell(f"{latch.command}"))
        trial.provider.fail(429, retry_after=0)
        gate = model.says("Held.").hold("middle")
        model.keeps(Raw(["x", b"\xff"], 400), when="Refused")
        task = trial.submit("Go.", session="s", max_rounds=9)
        trial.reach(latch, task)
        latch.open()
        trial.reach(gate, task)
        with pytest.raises(RefusedError):
            trial.resume(task)
        trial.restart()
        gate.fail(500)
        trial.ends(trial.resume(task))
        trial.fails(trial.submit("Refused."))
        trial.effects()
        trial.journal()
        raise AssertionError

    capture = watch(case, ("==", [], ["paid"]), ("in", "Gone", "Refused."))
    assert capture.table["files"] == {"a.txt": {"base64": "/w=="}}
    assert capture.table["model"][0] == {"finish": "All done."}
    assert capture.table["model"][1]["calls"][1:] == [{"name": "other"}, {"shell": "{gate:tool-1}"}]
    assert [ending.get("is", ending.get("contains")) for ending in capture.endings] == [
        "paid\n",
        "Gone",
    ]
    steps = [*capture.table["step"], capture.endings[0]]
    repro = Repro.parse(capture.table | {"version": 1, "title": "t", "step": steps}, "r.toml")
    assert play(repro, load_target("reference")).result is Result.FAILS


def test_of_a_sweep_only_the_failing_point_is_kept(watch, monkeypatch):
    def case(trial, model):
        def check(cut):
            prompt = f"Question {len(model.requests)}."
            model.keeps(Answer("a b"), wire.Crlf(), cut, when=prompt)
            trial.ends(trial.submit(prompt, max_rounds=1), State.DONE)

        sweep_cuts(check)

    monkeypatch.setenv("REDPROOF_POINT", "cut:0")
    capture = watch(case)
    (answer,) = capture.table["model"]
    assert answer["faults"] == [{"kind": "crlf"}, {"kind": "early_end", "at": 0}]
    assert (capture.point, len(capture.table["step"])) == ("cut:0", 1)
    assert capture.endings == [{"expect": "state", "task": "task-2", "is": "done"}]


def test_a_refusal_that_never_came_is_the_failing_step(watch):
    def case(trial, model):
        trial.configure(model="other")
        with pytest.raises(RefusedError):
            trial.submit()

    capture = watch(case)
    assert (capture.table["step"], capture.lost) == ([], ["`configure`", "a change of settings"])
    assert capture.endings == [
        {"do": "submit", "prompt": "Do job 1.", "task": "task-1"}
        | {"refused": True, "seen": "accepted"}
    ]


def test_each_action_of_a_case_has_its_step(watch, tmp_path):
    def case(trial, model):
        (tmp_path / "a.txt").write_text("attached")
        trial.wait(trial.submit_flow(Flow((("x", "One"), ("y", "Two")), (("x", "y"),))))
        first, second = model.says("a").hold(), model.says("b").hold()
        task = trial.submit(attachments=(str(tmp_path / "a.txt"),))
        trial.until(lambda: len(model.requests) == 3, "a request")
        trial.amend(task, "More.")
        trial.cancel(task)
        first.release()
        second.fail(wire.EarlyEnd())
        trial.kill()
        trial.start()
        trial.ordinary()
        trial.reach(Provider().reply("elsewhere").hold(), task)

    capture = watch(case)
    assert capture.table["files"] == {"a.txt": "attached"}
    assert capture.table["model"][0] == {"finish": "All done.", "times": 2}
    assert capture.table["step"][0]["edges"] == [["x", "y"]]
    assert capture.table["step"][2:] == [
        {"do": "submit", "attachments": ["a.txt"], "prompt": "Do job 1.", "task": "task-2"},
        {"do": "wait", "requests": 3, "or_end": True},
        {"do": "amend", "text": "More.", "task": "task-2"},
        {"do": "cancel", "task": "task-2"},
        {"do": "release", "gate": "held-1"},
        {"do": "release", "gate": "held-2", "fail": "reset"},
        {"do": "kill"},
        {"do": "start"},
        {"do": "ordinary"},
    ]
    assert capture.lost == ["`reach`"]


@pytest.mark.skipif(crash.unsupported() is not None, reason="needs the tracer")
@pytest.mark.parametrize("point", ["kill:end", "power:end"])
def test_a_crash_of_a_sweep_is_one_step(watch, point):
    def case(trial, model):
        def attempt(state):
            trial.kill()
            trial.start()
            raise AssertionError

        process = trial.restart_traced()
        model.calls(model.shell("printf unsynced > a.txt"))
        trial.run()
        trial.kill()
        states = process.states(power_loss=True)
        sweep("crash", [state for state in states if state.key.startswith(point)], attempt)

    steps = watch(case).table["step"]
    assert steps[0] == {"do": "restart", "traced": True}
    assert steps[-2:] == [{"do": "kill"}, {"do": "crash", "point": point}]


def test_a_failed_comparison_becomes_the_step_that_makes_it(watch):
    running, journal = ("in", State.RUNNING, (State.DONE, State.FAILED)), {}

    def case(trial, model):
        gate = model.says("Held.").hold()
        trial.reach(gate, task := trial.submit())
        trial.status(task)
        journal.update(trial.journal())
        wanted[task] = State.INTERRUPTED
        raise AssertionError

    wanted = {}
    endings = watch(case, running, ("==", journal, wanted)).endings
    of_task = {"task": "task-1", "seen": "running"}
    assert {"expect": "state", "now": True, "one_of": ["done", "failed"]} | of_task in endings
    assert {"expect": "journal", "is": "interrupted"} | of_task in endings


def test_a_functions_call_is_written_with_its_files(tmp_path):
    (tmp_path / "a.log").write_text("text")
    calls = {
        "parse_text_calls": (["a"], {"text": "a"}),
        "parse_stream": ([iter([b"a", b"\xff"])], {"chunks": ["a", {"base64": "/w=="}]}),
        "read_page": ([tmp_path, "a.log", 2], {"path": "a.log", "offset": 2}),
        "is_busy": (["idle", tmp_path / "a.log", 9], {"status": "idle", "log": "a.log", "now": 9}),
    }
    functions = dict.fromkeys(calls, lambda *_: None)
    functions = logged(functions, log := CaseLog(None))
    for name, (arguments, keys) in calls.items():
        functions[name](*arguments)
        capture = log.capture(AssertionError("DID NOT RAISE"))
        assert capture.endings == [{"expect": name, **keys, "raises": True}]
    assert capture.table["files"] == {"a.log": "text"}


def test_a_function_that_raises_at_a_point_of_a_sweep_is_seen_to():
    functions = {"parse_text_calls": int}
    functions = logged(functions, log := CaseLog(None))
    LISTENERS.set((log,))
    points = [Point("1", "first"), Point("x", "second")]
    with pytest.raises(ValueError, match="invalid literal") as raised:
        sweep("text", points, lambda point: functions["parse_text_calls"](point.key))
    capture = log.capture(raised.value)
    (ending,) = capture.endings
    assert (capture.point, ending["text"], ending["seen"]) == (
        "text:x",
        "x",
        {"error": "ValueError"},
    )


@pytest.mark.parametrize(
    ("source", "tables"),
    [
        (lambda _: "", [{"reply": ""}]),
        (lambda _: Answer(calls=[Call("end", {"text": "a"})]), [{"finish": "a"}]),
        (
            lambda _: Answer("a", usage=Usage(3, 4)),
            [{"reply": "a", "usage": {"input": 3, "output": 4, "cached": 0, "reasoning": 0}}],
        ),
        (lambda request: request.text, []),
    ],
)
def test_an_answer_that_was_never_asked_for_is_written_if_it_can_be_known(source, tables):
    target = SimpleNamespace(tools=Tools(finish=("end", "text")))
    trial = SimpleNamespace(provider=TrialProvider(), target=target, workspace=Path("/space"))
    assert entries(trial.provider.respond(source), trial, {}, by_event=False) == tables


def replayed(capture):
    steps = [*capture.table["step"], capture.endings[0]]
    repro = Repro.parse(capture.table | {"version": 1, "title": "t", "step": steps}, "r.toml")
    return play(repro, load_target("reference"))


def test_questions_and_a_tools_end_are_steps(watch):
    def case(trial, model):
        latch = trial.latch()
        (trial.workspace / "a.sh").write_text(f"{shlex.quote(sys.executable)} -V; {latch.command}")
        model.calls(model.shell("sh a.sh > /dev/null 2>&1 &"), model.shell(trial.effect("paid")))
        trial.question(task := trial.submit(ask=True))
        trial.permit(task, allow=True)
        trial.permit_all(task, allow=False)
        trial.reach(latch, None)
        trial.until(lambda: True, "nothing")
        latch.open()
        trial.wait_for_exit(latch)
        gate = model.says("Held.").hold(byte=3)
        trial.reach(gate, task := trial.submit())
        trial.cancel(task)
        trial.wait_for_hangup(gate)
        trial.file("a.txt"), trial.file("a.sh")
        raise AssertionError

    capture = watch(case, ("==", (None, "same"), ("a", "same")))
    assert capture.table["files"] == {"a.sh": "{site:python} -V; {gate:tool-1}"}
    assert [{k: v for k, v in s.items() if k != "task"} for s in capture.table["step"][1:8]] == [
        {"do": "wait", "question": True},
        {"do": "permit", "allow": True},
        {"do": "permit", "allow": False, "all": True},
        {"do": "wait", "gate": "tool-1", "past_end": True},
        {"do": "wait", "requests": 2, "or_end": True},
        {"do": "release", "gate": "tool-1"},
        {"do": "wait", "exit": "tool-1"},
    ]
    outcome = replayed(capture)
    assert outcome.result is Result.FAILS
    assert outcome.message == 'step 13: expected file a.txt is "a", and saw false'


def test_a_tool_that_lives_on_is_a_wait_that_times_out(watch):
    def case(trial, model):
        latch = trial.latch()
        model.calls(model.shell(latch.command))
        trial.reach(latch, trial.submit())
        trial.target = replace(trial.target, limits=Limits(patience_seconds=0.05))
        trial.wait_for_exit(latch)

    assert watch(case).endings == [{"do": "wait", "exit": "tool-1", "seen": "timeout"}]


def test_a_pause_that_is_too_short_is_the_same_failure_whatever_its_length(watch):
    def case(trial, model):
        step = trial.provider.fail(429, retry_after=0)
        trial.run()
        compared[1] = trial.pause_after(step.requests[0])
        raise AssertionError

    capture = watch(case, compared := [">=", None, 60])
    assert capture.endings == [{"expect": "pause", "after": 1, "at_least": 60, "seen": compared[1]}]
    outcome = replayed(capture)
    assert outcome.result is Result.FAILS
    assert "answered: Status(status=429" in outcome.exchange
    assert "sent: the same messages again" in outcome.exchange


@pytest.mark.parametrize(
    ("look", "ending"),
    [
        (lambda trial, _: trial.repeats(), {"expect": "repeats", "is": 0, "seen": 1}),
        (
            lambda trial, task: (trial.refusal(), trial.key_leaks(task)),
            {"expect": "key_leaks", "task": "task-1", "is": False, "seen": True},
        ),
    ],
)
def test_a_repeat_or_a_leak_is_expected_not_to_be(watch, look, ending):
    def case(trial, model):
        trial.note_settings()
        trial.provider.fail(429, f"Not with {trial.site.api_key}.", retry_after=0)
        model.calls(model.shell("cp ../state/*.json leak"))
        trial.wait(task := trial.submit())
        look(trial, task)
        raise AssertionError

    capture = watch(case)
    assert (capture.endings, capture.table["model"][0]["message"]) == (
        [ending],
        "Not with {site:key}.",
    )
    assert replayed(capture).result is Result.FAILS


def test_a_wait_or_a_task_that_no_step_can_say_is_lost(watch):
    def case(trial, model):
        trial.wait(task := trial.submit())
        with pytest.raises(AssertionError):
            trial.until(lambda: False, "the moon", task)
        trial.cancel("unheard-of")

    assert watch(case).lost == ["a task that it did not submit", "a wait for the moon"]


@pytest.mark.parametrize(
    ("tools", "action", "table"),
    [
        (BY_SHELL, lambda model: model.write("a b", "it's"), {"write": "a b", "content": "it's"}),
        (BY_SHELL, lambda model: model.read("a"), {"read": "a"}),
        (Tools(absolute_paths=True), lambda model: model.read("a"), {"read": "a"}),
        (Tools(("patch",)), lambda model: model.write("a", "b"), {"write": "a", "content": "b"}),
        (BY_SHELL, lambda model: model.shell("echo 'a"), {"shell": "echo 'a"}),
        (Tools(arguments={"shell": FURTHER}), lambda model: model.shell("ls"), {"shell": "ls"}),
    ],
)
def test_a_call_is_written_as_its_action_however_the_target_makes_it(tools, action, table):
    target, space = SimpleNamespace(tools=tools), Path("/space")
    trial = SimpleNamespace(provider=TrialProvider(), target=target, workspace=space)
    step = trial.provider.reply(calls=[action(Model(Provider(), tools, workspace=space))])
    assert entries(step, trial, {}, by_event=False) == [{"calls": [table]}]


def test_a_fixture_that_no_step_stands_for_is_lost():
    item = SimpleNamespace(
        funcargs={},
        function=lambda bank, tmp_path, kind: None,
        callspec=SimpleNamespace(params={"kind": 1}),
        iter_markers=lambda _: [SimpleNamespace(args=["stream"])],
    )
    capturing = plugin._Capturing(None)
    next(calling := capturing.pytest_runtest_call(item))
    with pytest.raises(AssertionError):
        calling.throw(AssertionError())
    capture = capturing._capture
    assert (capture.lost, capture.table["needs"]) == (["the fixture `bank`"], ["stream"])
