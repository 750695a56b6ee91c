"""A full context is survived or explained.

Tried with the provider's overflow error before a stream and in it, at the start of a task and after
a tool has run.
"""

from redproof.cases.marks import Needing, each, needs
from redproof.fixtures.adapters import Can, State
from redproof.fixtures.trial import Model, Trial
from redproof.injectors import wire

overflows = each(
    "fault",
    before_the_stream=wire.ContextFull(),
    in_the_stream=Needing(wire.ContextFullEvent(), Can.STREAM),
)


@overflows
def test_a_request_that_is_too_long_is_not_sent_again(
    trial: Trial, model: Model, fault: wire.Fault
) -> None:
    model.keeps(model.final("The answer is 42"), fault)
    task = trial.submit()
    trial.until(lambda: trial.repeats() or trial.status(task).state.ended, "the task to end", task)
    assert not trial.repeats(), "a request that was too long was sent again unchanged"
    trial.fails(task)


@overflows
def test_a_context_that_fills_after_a_tool_fails_the_task_or_is_made_smaller(
    trial: Trial, model: Model, fault: wire.Fault
) -> None:
    (trial.workspace / "long.txt").write_text("filler " * 500)
    model.calls(model.shell(f"{trial.effect('paid')}; cat long.txt"))
    full = model.keeps(model.final("Too much."), fault, when="filler " * 100)
    status = trial.wait(trial.submit())
    assert trial.effects() == ["paid"]
    if status.state is State.DONE:
        assert model.requests[-1] not in full.requests, "it is done, and its last request failed"


@needs(Can.HTTP_STATUS)
def test_a_full_context_is_reported_with_its_status(trial: Trial, model: Model) -> None:
    model.keeps(model.final("The answer is 42"), wire.ContextFull())
    assert trial.fails(trial.submit()).http_status == 400
