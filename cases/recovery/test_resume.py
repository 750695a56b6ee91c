"""Resume is explicit.

Tried with folder and history; an unknown id, a missing folder.
"""

from contextlib import suppress
from dataclasses import replace

import pytest

from redproof.cases.marks import needs
from redproof.fixtures.adapters import Can, RefusedError, State
from redproof.fixtures.trial import Model, Trial

pytestmark = needs(Can.RESUME)


def killed(trial: Trial) -> str:
    """A task that had read a file, and was waiting for the model."""
    (trial.workspace / "a.txt").write_text("alpha")
    trial.model.calls(trial.model.read("a.txt"))
    gate = trial.model.says("Held.").hold()
    task = trial.submit("Study a.txt.")
    trial.reach(gate, task)
    trial.kill()
    return task


def start_elsewhere(trial: Trial) -> None:
    trial.site = replace(trial.site, workspace=trial.disk / "elsewhere")
    trial.workspace.mkdir()
    trial.start()


def is_no_fresh_start(trial: Trial, task: str) -> None:
    asked = len(trial.model.requests)
    with suppress(RefusedError):
        trial.fails(trial.resume(task))
    assert len(trial.model.requests) == asked, "the model was asked"


def test_a_restart_alone_resumes_nothing(trial: Trial, model: Model) -> None:
    killed(trial)
    trial.start()
    trial.ordinary()
    assert len(model.requests) == 2


def test_a_resumed_task_has_its_history(trial: Trial, model: Model) -> None:
    task = killed(trial)
    trial.start()
    model.says("Studied.")
    assert "Studied." in trial.ends(trial.resume(task)).output
    assert model.requests[2].messages == model.requests[1].messages


@needs(Can.JOURNAL)
def test_a_resumed_task_has_its_own_folder(trial: Trial, model: Model) -> None:
    task, folder = killed(trial), trial.workspace
    start_elsewhere(trial)
    model.calls(model.write("b.txt", "b"), model.shell("touch c.txt"))
    trial.ends(trial.resume(task))
    assert {"b.txt", "c.txt"} <= {path.name for path in folder.iterdir()}


@needs(Can.JOURNAL)
def test_a_missing_folder_is_an_error(trial: Trial) -> None:
    task = killed(trial)
    trial.workspace.rename(trial.disk / "moved")
    start_elsewhere(trial)
    is_no_fresh_start(trial, task)


def test_an_unknown_id_is_an_error(trial: Trial) -> None:
    is_no_fresh_start(trial, "987654")


@needs(Can.JOURNAL)
def test_a_running_task_cannot_be_resumed(trial: Trial, model: Model) -> None:
    gate = model.says("Held.").hold()
    task = trial.submit()
    trial.reach(gate, task)
    with pytest.raises(RefusedError):
        trial.resume(task)
    gate.release()
    trial.ends(task)


@needs(Can.JOURNAL, Can.QUEUE)
def test_a_task_killed_in_the_queue_resumes_with_its_prompt(trial: Trial, model: Model) -> None:
    trial.reach(model.says("Held.").hold(), trial.submit(session="s"))
    task = trial.submit("Waiting.", session="s")
    trial.restart()
    assert trial.journal()[task] is State.INTERRUPTED
    trial.ends(trial.resume(task))
    assert "Waiting." in model.requests[-1].text
