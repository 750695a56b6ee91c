"""Retries are bounded, and back off.

Tried with a 500 for ever, and a stream that always ends early, with the pauses between the tries.
"""

from itertools import pairwise

from redproof.cases.marks import Needing, each
from redproof.fixtures.adapters import Can
from redproof.fixtures.provider import Request
from redproof.fixtures.trial import Model, NothingProvedError, Trial, UnsupportedError
from redproof.injectors import wire

MOST_ATTEMPTS = 50  # room for one layer of retries inside another
TIMED_ROUNDS = TIMED_FAULTS = 3
FEWEST_TASKS, MOST_TASKS = 3, 5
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
    # A busy machine can only lengthen a gap. So a short one proves that there is no pause, and a
    # long one counts only if it comes every time, and is well more than the target's own slowness.
    rounds: list[float] = []
    retries: list[list[float]] = []
    for number in range(1, MOST_TASKS + 1):
        after_calls, after_faults = timed_task(trial, fault, f"Do timed job {number}.")
        if not after_faults:
            raise UnsupportedError("a retry after this fault")
        rounds += after_calls
        retries.append(after_faults)
        usual, gap = min(rounds, default=0), max(map(min, zip(*retries, strict=False)))
        assert gap >= LEAST_PAUSE, f"it tried again with no pause, in {gap:.3f} s"
        if gap - 2 * usual >= (SURE_PAUSE if number < FEWEST_TASKS else LEAST_PAUSE):
            return
    raise NothingProvedError(
        f"it tried again in {gap:.2f} s, and a round with a call takes it {usual:.2f} s: "
        "too slow to tell a pause from its work"
    )
