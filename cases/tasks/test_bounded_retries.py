"""Retries are bounded, and back off.

Tried with a 500 for ever, and a stream that always ends early, with the pauses between the tries.
"""

from itertools import pairwise
from statistics import median_high

from redproof.cases.marks import Needing, each
from redproof.fixtures.adapters import Can
from redproof.fixtures.provider import Request
from redproof.fixtures.trial import Model, Trial, UnsupportedError
from redproof.injectors import wire

MOST_ATTEMPTS = 50  # room for one layer of retries inside another
TIMED_ROUNDS = TIMED_FAULTS = TIMED_TASKS = 3
LEAST_PAUSE, SURE_PAUSE = 0.05, 2  # seconds

each_fault = each(
    "fault", status_500=wire.Status(500), early_end=Needing(wire.EarlyEnd(), Can.STREAM)
)


@each_fault
def test_a_fault_that_never_passes_is_given_up_on(
    trial: Trial, model: Model, fault: wire.Fault
) -> None:
    step = model.keeps(model.final("An answer of some length."), fault)
    task = trial.submit()
    trial.until(
        lambda: step.requests[MOST_ATTEMPTS:] or trial.status(task).state.ended,
        "the task to give up",
        task,
    )
    assert len(step.requests) <= MOST_ATTEMPTS, f"it was still asking after {MOST_ATTEMPTS} tries"


def gaps(requests: list[Request]) -> list[float]:
    """The seconds from each answer to the next request."""
    return [later.arrived - (one.answered or one.arrived) for one, later in pairwise(requests)]


def timed_task(trial: Trial, fault: wire.Fault, prompt: str) -> tuple[list[float], list[float]]:
    """How long the target takes after a call that it can run, and after the fault."""
    model = trial.model
    rounds = TIMED_ROUNDS * trial.target.tools.can("write")
    for number in range(rounds):
        model.calls(model.write(f"{number}.txt", prompt), when=prompt)
    model.says("Lost.", faults=[fault], when=prompt)
    model.says("Lost.", faults=[fault], when=prompt, times=TIMED_FAULTS - 1, optional=True)
    trial.wait(trial.submit(prompt))
    found = gaps([request for request in model.requests if prompt in request.text])
    return found[:rounds], found[rounds : rounds + TIMED_FAULTS]


@each_fault
def test_it_pauses_before_it_tries_again(trial: Trial, fault: wire.Fault) -> None:
    # A busy machine can only lengthen a gap, so the shortest over several tasks counts. And a
    # target that is merely slow is as slow after a call, so a pause must be well more than that.
    rounds: list[float] = []
    retries: list[list[float]] = []
    for number in range(TIMED_TASKS):
        after_calls, after_faults = timed_task(trial, fault, f"Do timed job {number}.")
        if not after_faults:
            raise UnsupportedError("a retry after this fault")
        rounds += after_calls
        retries.append(after_faults)
        usual = min(rounds, default=0)
        spare = median_high(map(min, zip(*retries, strict=False))) - 2 * usual
        if spare >= SURE_PAUSE:
            break
    assert spare >= LEAST_PAUSE, (
        f"it tried again with no pause: in {spare + 2 * usual:.2f} s, "
        f"where a round with a call took {usual:.2f} s"
    )
