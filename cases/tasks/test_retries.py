"""Passing faults are retried, lasting ones explained.

Tried with 429 with a Retry-After longer than the target's own pause, 500, 529, an overload event
after a 200, a reset, a stall; 400 and 401.
"""

import math

import pytest

from redproof.cases.marks import each, needs
from redproof.fixtures.adapters import Can, State
from redproof.fixtures.provider import Answer, Request
from redproof.fixtures.trial import Model, Trial, UnsupportedError
from redproof.injectors import wire


def pause_after_a_429(trial: Trial, seconds: int) -> float:
    step = trial.provider.fail(429, retry_after=seconds)
    trial.run()
    trial.premise(step.requests, "the task never met the 429")
    waited = trial.pause_after(step.requests[0])
    assert waited is not None, "the task is done, and never asked again"
    assert waited >= seconds, f"it was told to wait {seconds} s, and retried in {waited:.1f} s"
    return waited


def test_a_429_is_retried_no_sooner_than_it_asks(trial: Trial) -> None:
    # The first wait may be a back-off of the target's own, so the second asks for well more.
    pause_after_a_429(trial, math.ceil(pause_after_a_429(trial, 1) * 1.5) + 1)


@each(
    "fault",
    status_500=wire.Status(500),
    status_529=wire.Status(529),
    reset=wire.Reset(at="start"),
    disconnect=wire.Disconnect(at="start"),
)
def test_a_passing_fault_is_retried(trial: Trial, model: Model, fault: wire.Fault) -> None:
    model.says("Lost.", faults=[fault])
    model.says("Second try.")
    assert "Second try." in trial.run().output


@needs(Can.STREAM)
def test_an_overload_event_after_a_200_is_retried(trial: Trial, model: Model) -> None:
    model.says("Lost.", faults=[wire.ErrorEvent(at=0)])
    model.says("Second try.")
    assert "Second try." in trial.run().output


@needs(Can.IDLE_TIMEOUT)
def test_a_stall_is_retried(trial: Trial, model: Model) -> None:
    model.says("Lost.", faults=[wire.Stall(at="start")])
    model.keeps(model.final("Second try."))
    assert "Second try." in trial.run(idle_timeout=0.5).output


def test_a_retry_does_not_run_a_tool_again(trial: Trial, model: Model) -> None:
    call = model.shell(trial.effect("paid"))

    def turn(request: Request) -> Answer | wire.Status:
        """As a real model would: a run that starts afresh is told to pay afresh."""
        if len(request.messages) <= len(model.requests[0].messages):
            return Answer(calls=[call])
        return wire.Status(500) if len(model.requests) == 2 else model.final("Paid.")

    model.keeps(turn)
    trial.wait(trial.submit())
    trial.premise(trial.effects() and model.requests[1:], "the 500 never followed the tool")
    assert trial.effects() == ["paid"], f"the effects were {trial.effects()}"
    if not model.requests[2:]:
        raise UnsupportedError("a retry after a 500")


@pytest.mark.parametrize("status", [400, 401])
def test_a_lasting_error_is_not_retried(trial: Trial, model: Model, status: int) -> None:
    model.keeps(model.final("Lost."), wire.Status(status))
    task = trial.submit()
    trial.until(lambda: trial.repeats() or trial.status(task).state.ended, "the task to end", task)
    assert not trial.repeats(), f"a request that got {status} was sent again unchanged"


@needs(Can.HTTP_STATUS)
@pytest.mark.parametrize("status", [401, 500])
def test_the_error_is_machine_readable(trial: Trial, model: Model, status: int) -> None:
    model.keeps(wire.Status(status))
    assert trial.fails(trial.submit()).http_status == status


@needs(Can.JOURNAL)
def test_the_journal_never_calls_a_failed_task_done(trial: Trial, model: Model) -> None:
    model.keeps(wire.Status(401))
    task = trial.submit()
    trial.fails(task)
    trial.restart()
    assert trial.journal() == {task: State.FAILED}
