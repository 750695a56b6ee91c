"""Each way to stop has its own reason.

Tried with finished, cancelled, round limit, budget, truncated, timeout, error; partial output.
"""

from collections.abc import Callable

from redproof.cases.marks import Needing, each, needs
from redproof.fixtures.adapters import Can, State, Status
from redproof.fixtures.provider import Answer, Usage
from redproof.fixtures.trial import Model, Trial
from redproof.injectors import wire

Way = Callable[[Trial], Status]
PARTIAL = "Half way"


def working(trial: Trial, prompt: str) -> str:
    """A prompt on which the model never finishes, at 15 tokens a round."""
    call = trial.model.write("a.txt", "a")
    trial.model.keeps(Answer(PARTIAL, [call], usage=Usage(10, 5)), when=prompt)
    return prompt


def finished(trial: Trial) -> Status:
    return trial.run()


def error(trial: Trial) -> Status:
    trial.model.calls(trial.model.write("a.txt", "a"), text=PARTIAL, when="Fail.")
    trial.model.keeps(wire.Status(400), when="Fail.")
    return trial.ends(trial.submit("Fail."), State.FAILED)


def cancelled(trial: Trial) -> Status:
    trial.model.calls(trial.model.write("a.txt", "a"), text=PARTIAL, when="Wait.")
    gate = trial.model.says("Too late.", when="Wait.").hold()
    task = trial.submit("Wait.")
    trial.reach(gate, task)
    trial.cancel(task)
    return trial.ends(task, State.CANCELLED)


def round_limit(trial: Trial) -> Status:
    return trial.ends(trial.submit(working(trial, "Loop."), max_rounds=1), State.FAILED)


def budget(trial: Trial) -> Status:
    return trial.ends(trial.submit(working(trial, "Spend."), max_tokens=20), State.FAILED)


def cut_short(trial: Trial) -> str:
    trial.model.keeps(Answer(f"{PARTIAL} and more"), wire.Length(), when="Go on.")
    return trial.submit("Go on.")


def truncated(trial: Trial) -> Status:
    return trial.ends(cut_short(trial), State.FAILED)


def timeout(trial: Trial) -> Status:
    trial.provider.reply("Never.", when="Hang.", optional=True, faults=[wire.Stall(at="start")])
    return trial.fails(trial.submit("Hang.", timeout=0.1))


def unproven(trial: Trial) -> Status:
    return trial.ends(trial.submit(artifacts=("never.txt",)), State.FAILED)


WAYS = {
    "finished": Needing(finished),
    "cancelled": Needing(cancelled, Can.CANCEL),
    "round_limit": Needing(round_limit, Can.MAX_ROUNDS),
    "budget": Needing(budget, Can.MAX_TOKENS),
    "truncated": Needing(truncated),
    "timeout": Needing(timeout, Can.TIMEOUT),
    "unproven": Needing(unproven, Can.PROOF),
}


@needs(Can.REASONS)
@each("way", **WAYS)
def test_the_reason_is_not_that_of_an_error(trial: Trial, way: Way) -> None:
    reasons = [way(trial).reason, error(trial).reason]
    assert all(reasons), f"the reasons were {reasons}"
    assert reasons[0] != reasons[1]


@needs(Can.REASONS, Can.MAX_ROUNDS, Can.MAX_TOKENS, Can.TIMEOUT, Can.CANCEL)
def test_no_two_ways_share_a_reason(trial: Trial) -> None:
    ways = (finished, cancelled, round_limit, budget, truncated, timeout)
    reasons = {way.__name__: way(trial).reason for way in ways}
    assert len(set(reasons.values())) == len(ways), f"the reasons were {reasons}"


@needs(Can.PARTIAL_OUTPUT)
@each(
    "way",
    error=error,
    **{name: WAYS[name] for name in ("cancelled", "round_limit")},
    truncated=lambda trial: trial.wait(cut_short(trial)),  # whatever it calls that end
)
def test_partial_output_is_kept(trial: Trial, way: Way) -> None:
    assert PARTIAL in way(trial).output


@needs(Can.MAX_TOKENS)
def test_a_spent_budget_buys_no_more_rounds(trial: Trial, model: Model) -> None:
    trial.fails(trial.submit(working(trial, "Spend."), max_tokens=29))
    assert len(model.requests) == 2


@needs(Can.MAX_TOKENS, Can.TIMEOUT)
def test_a_task_within_its_limits_finishes(trial: Trial, model: Model) -> None:
    model.calls(model.write("a.txt", "a"))
    trial.run(max_tokens=30, timeout=600)
