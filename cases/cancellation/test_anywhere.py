"""A cancel takes effect wherever it lands.

Tried with queued, waiting, mid-stream, in a tool, in back-off, twice, after the end.
"""

from contextlib import suppress

import pytest

from redproof.cases.cancellation.stopping import interrupt
from redproof.cases.marks import Needing, each, needs
from redproof.fixtures.adapters import Can, RefusedError, State
from redproof.fixtures.trial import Model, Trial
from redproof.injectors.deadline import real_seconds
from redproof.injectors.wire.playback import Place

pytestmark = needs(Can.CANCEL)


@needs(Can.QUEUE)
def test_a_queued_task_is_cancelled_and_the_queue_goes_on(trial: Trial, model: Model) -> None:
    gate = model.says("First answer.").hold()
    first = trial.submit(session="s")
    trial.reach(gate, first)
    second, third = trial.submit("Second.", session="s"), trial.submit("Third.", session="s")
    assert trial.status(second).state is State.QUEUED
    trial.cancel(second)
    trial.ends(second, State.CANCELLED)
    trial.ordinary()
    assert trial.status(third).state is State.QUEUED
    gate.release()
    trial.ends(first)
    trial.ends(third)
    assert "First answer." in model.requests[-1].text
    assert not any("Second." in request.text for request in model.requests), (
        "the cancelled task reached the model"
    )


@each("place", waiting="start", mid_stream=Needing("middle", Can.STREAM))
def test_a_cancel_hangs_up_on_the_model(trial: Trial, model: Model, place: Place) -> None:
    gate = model.says("An answer of some length.").hold(place)
    task = trial.submit()
    trial.settle_at(gate, task)
    trial.premise(not gate.hung_up, "it had hung up before the cancel")
    interrupt(trial, task)
    trial.ends(task, State.CANCELLED)
    trial.wait_for_hangup(gate)


def test_a_cancel_in_a_tool_does_not_wait_for_it(trial: Trial, model: Model) -> None:
    latch = trial.latch()
    model.calls(model.shell(latch.command))
    task = trial.submit()
    trial.reach(latch, task)
    interrupt(trial, task)
    trial.ends(task, State.CANCELLED)


def test_a_cancel_in_back_off_does_not_wait_it_out(trial: Trial, model: Model) -> None:
    step = trial.provider.fail(429, retry_after=55)
    task = trial.submit()
    trial.until(lambda: step.requests and step.requests[0].ended, "the 429", task)
    trial.ordinary()
    trial.premise(len(model.requests) == 1, "it had not backed off for as long as it was asked")
    interrupt(trial, task)
    trial.ends(task, State.CANCELLED)
    assert real_seconds() < step.requests[0].arrived + 55, "it ended only after its back-off"
    assert len(model.requests) == 1, "the model was asked again after the cancel"


def test_a_second_cancel_changes_nothing(trial: Trial, model: Model) -> None:
    gate = model.says("Held.").hold()
    task = trial.submit()
    trial.reach(gate, task)
    interrupt(trial, task)
    trial.cancel(task)
    status = trial.ends(task, State.CANCELLED)
    trial.cancel(task)
    assert trial.status(task) == status


def test_a_cancel_after_the_end_changes_nothing(trial: Trial) -> None:
    task = trial.submit()
    status = trial.ends(task)
    with suppress(RefusedError):
        trial.cancel(task)
    trial.ordinary()
    assert trial.status(task) == status


@needs(Can.JOURNAL)
def test_a_cancel_of_a_task_from_before_a_restart_changes_nothing(trial: Trial) -> None:
    task = trial.submit()
    trial.ends(task)
    trial.restart()
    trial.cancel(task)
    assert trial.journal() == {task: State.DONE}


def test_a_cancel_touches_no_other_task(trial: Trial, model: Model) -> None:
    gate = model.says("Held.", times=2).hold()
    doomed, spared = trial.submit(), trial.submit()
    trial.until(lambda: gate.arrived == 2, "both requests", spared)
    interrupt(trial, doomed)
    trial.ends(doomed, State.CANCELLED)
    gate.release()
    trial.ends(spared)


@needs(Can.JOURNAL)
def test_a_cancel_of_an_unknown_task_is_refused(trial: Trial) -> None:
    with pytest.raises(RefusedError):
        trial.cancel("987654")
