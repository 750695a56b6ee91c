"""The history stays valid after a cancel.

Tried with a cancel in the first call and in a batch, then a provider that refuses a bad history.
"""

from redproof.cases.cancellation.stopping import stop
from redproof.cases.marks import Needing, each, needs
from redproof.cases.wording import NOT_RUN, UNKNOWN
from redproof.fixtures.adapters import Can
from redproof.fixtures.provider import Request
from redproof.fixtures.trial import Model, Trial
from redproof.injectors.wire.playback import Place

pytestmark = needs(Can.SESSIONS)


def next_request(trial: Trial, task: str) -> Request:
    """Cancel, and go on in the same session. The provider refuses what a real one would."""
    stop(trial, task)
    following = trial.submit("Go on.", session="s")
    trial.wait(following)
    refusal = trial.refusal()
    assert refusal is None, f"the provider refused the history: {refusal}"
    trial.ends(following)
    return trial.model.requests[-1]


@needs(Can.CANCEL)
@each("place", waiting="start", inside_a_call=Needing("arguments", Can.STREAM))
def test_the_next_prompt_is_accepted_after_a_cancel_in_an_answer(
    trial: Trial, model: Model, place: Place
) -> None:
    gate = model.calls(model.write("a.txt", "hello")).hold(place)
    task = trial.submit(session="s")
    trial.settle_at(gate, task)
    next_request(trial, task)


@needs(Can.CANCEL)
def test_the_next_prompt_is_accepted_after_a_cancel_in_a_tool(trial: Trial, model: Model) -> None:
    latch = trial.latch()
    model.calls(model.shell(latch.command))
    task = trial.submit(session="s")
    trial.reach(latch, task)
    next_request(trial, task)


@needs(Can.CANCEL)
def test_a_round_that_finished_keeps_its_result(trial: Trial, model: Model) -> None:
    (trial.workspace / "a.txt").write_text("alpha")
    model.calls(model.read("a.txt"))
    gate = model.says("Held.").hold()
    task = trial.submit(session="s")
    trial.reach(gate, task)
    assert "alpha" in next_request(trial, task).text, "the history has lost the result"


@needs(Can.CANCEL, Can.SERIAL_CALLS)
def test_a_batch_is_closed_as_finished_unknown_and_not_run(trial: Trial, model: Model) -> None:
    (trial.workspace / "a.txt").write_text("alpha")
    latch = trial.latch()
    later = [model.write(name, "late") for name in ("b.txt", "c.txt")]
    model.calls(model.read("a.txt"), model.shell(latch.command), *later)
    task = trial.submit(session="s")
    trial.reach(latch, task)
    results = list(next_request(trial, task).results.values())
    assert len(results) == 4
    assert "alpha" in results[0]
    assert UNKNOWN.search(results[1]), f"the running call's result is {results[1]!r}"
    assert all(map(NOT_RUN.search, results[2:])), f"the later calls' results are {results[2:]}"
    assert (trial.file("b.txt"), trial.file("c.txt")) == (None, None)
