"""Nothing new starts after a cancel.

Tried with a late answer, tool, check, node or message.
"""

import pytest

from redproof.cases.cancellation.stopping import stop
from redproof.cases.flows.graphs import flow, requests_of
from redproof.cases.marks import needs
from redproof.fixtures.adapters import Can, RefusedError, State
from redproof.fixtures.trial import Latch, Model, Trial
from redproof.injectors.wire import Gate

pytestmark = needs(Can.CANCEL)


def cancel_at(trial: Trial, gate: Gate | Latch, task: str) -> None:
    """Cancel there, then let what was held go on."""
    trial.reach(gate, task)
    state = stop(trial, task).state
    if isinstance(gate, Gate):
        gate.release()
    else:
        gate.open()
    trial.ordinary()
    assert trial.status(task).state is state, "the task changed its state after its end"


def test_a_late_answer_is_dropped(trial: Trial, model: Model) -> None:
    gate = model.says("Too late.").hold()
    task = trial.submit()
    cancel_at(trial, gate, task)
    assert "Too late." not in trial.status(task).output, "the late answer is in the output"


def test_a_late_call_does_not_run(trial: Trial, model: Model) -> None:
    cancel_at(trial, model.calls(model.write("late.txt", "late")).hold(), trial.submit())
    assert trial.file("late.txt") is None, "the late call wrote its file"


def test_the_end_of_the_running_tool_starts_no_new_round(trial: Trial, model: Model) -> None:
    latch = trial.latch()
    model.calls(model.shell(latch.command))
    cancel_at(trial, latch, trial.submit())
    assert len(model.requests) == 1, "the model was asked again after the cancel"


@needs(Can.VERIFY, Can.SERIAL_CALLS)
def test_the_check_that_was_next_does_not_run(trial: Trial, model: Model) -> None:
    latch, check = trial.latch(), trial.effect("checked")
    model.calls(model.shell(latch.command), model.shell(check))
    task = trial.submit(check=check)
    cancel_at(trial, latch, task)
    assert trial.effects() == []
    assert not trial.status(task).verified, "the task is called verified"


@needs(Can.GRAPHS)
def test_the_next_node_of_a_flow_does_not_start(trial: Trial, model: Model) -> None:
    gate = model.calls(model.write("late.txt", "late")).hold()
    task = trial.submit_flow(flow("ab", ["ab"]))
    cancel_at(trial, gate, task)
    assert trial.file("late.txt") is None
    assert requests_of(model, "b") == []
    assert State.RUNNING not in trial.status(task).nodes.values()


@needs(Can.AMEND)
def test_a_queued_message_does_not_start_a_round(trial: Trial, model: Model) -> None:
    gate = model.says("Held.").hold()
    task = trial.submit()
    trial.reach(gate, task)
    trial.amend(task, "One more thing.")
    cancel_at(trial, gate, task)
    with pytest.raises(RefusedError):
        trial.amend(task, "And another.")
    assert len(model.requests) == 1
