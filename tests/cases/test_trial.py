import sys
from dataclasses import replace

import pytest

from redproof.fixtures.adapters import Functions, Limits, State, Target, Tools
from redproof.fixtures.provider import Answer, Provider
from redproof.fixtures.trial import Model, NothingProvedError, Trial, UnsupportedError
from redproof.injectors.wire import Status
from redproof.reports.cases.results import MomentKind


@pytest.fixture
def trial(start):
    return start("reference")


def test_a_wait_fails_as_soon_as_its_task_has_ended(trial):
    with pytest.raises(AssertionError, match="the held command, but the task was done"):
        trial.reach(trial.latch(), trial.submit())


def test_a_wait_has_a_deadline(trial):
    trial.target = replace(trial.target, limits=Limits(patience_seconds=0.05))
    with pytest.raises(AssertionError, match=r"waited 0\.05 s for nothing"):
        trial.until(lambda: False, "nothing")


def test_a_target_that_loops_is_caught_by_its_requests(trial, monkeypatch):
    monkeypatch.setattr("redproof.fixtures.trial.waiting.RUNAWAY_REQUESTS", 5)
    trial.model.keeps(Answer(calls=[trial.model.write("a", "a")]))
    with pytest.raises(AssertionError, match="through 5 model requests"):
        trial.run()


def test_questions_without_end_give_no_verdict(trial, monkeypatch):
    monkeypatch.setattr("redproof.fixtures.trial.trial.MOST_QUESTIONS", 0)
    with pytest.raises(NothingProvedError, match="again and again"):
        trial.permit_all(trial.submit(), allow=True)


def test_the_wrong_end_is_described(trial):
    with pytest.raises(AssertionError, match=r"should not succeed, and was done \(finished\)"):
        trial.fails(trial.submit())
    trial.model.keeps(Status(400))
    with pytest.raises(AssertionError, match="should be cancelled, and was failed"):
        trial.ends(trial.submit(), State.CANCELLED)


def test_an_ordinary_task_must_succeed_and_write_its_file(trial):
    trial.model._tools = Tools(write=("no_such_tool", "path", "content"))
    with pytest.raises(AssertionError, match="did not write"):
        trial.ordinary()
    trial.configure(base_url=trial.site.base_url + "/nowhere/at/all?")
    with pytest.raises(AssertionError, match="an ordinary task was failed"):
        trial.ordinary()


def test_half_a_character_does_not_spoil_the_timeline(trial):
    trial.timeline.note(MomentKind.STATUS, "bad \ud83d")
    assert trial.timeline.moments([], trial.workspace)[-1].text == "bad \\ud83d"


def test_a_model_finishes_as_the_target_does():
    model = Model(Provider(), Tools(shell=(), finish=("final_answer", "answer")))
    assert model.final("42").calls[0].arguments == {"answer": "42"}
    with pytest.raises(UnsupportedError, match="a tool to run a command"):
        model.shell("true")


def test_functions_alone_cannot_be_tried(tmp_path):
    with pytest.raises(UnsupportedError):
        Trial(Target(name="x", functions=Functions()), tmp_path)


def test_only_a_launched_server_can_be_traced(start, subjects):
    with pytest.raises(UnsupportedError):
        start(subjects / "command.toml").restart_traced()


def test_on_another_system_a_traced_case_is_not_supported(start, subjects, monkeypatch):
    trial = start(subjects / "command.toml")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        with pytest.raises(UnsupportedError, match="needs Linux"):
            trial.restart_traced()
    assert trial.running
