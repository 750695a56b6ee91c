"""A call that was not allowed never runs.

Tried with a command that is allowed, refused, unanswered or cancelled while it waits; one of two
refused; the next prompt.
"""

from redproof.cases.cancellation.stopping import stop
from redproof.cases.marks import needs
from redproof.fixtures.adapters import Can
from redproof.fixtures.trial import Trial

pytestmark = needs(Can.PERMISSIONS)


def asking(trial: Trial, *words: str) -> str:
    """A task that waits for leave to run a command for each word."""
    trial.model.calls(*(trial.model.shell(trial.effect(word)) for word in words))
    task = trial.submit(session="s", ask=True)
    question = trial.question(task)
    assert trial.effects() == [], "the command ran before it was allowed"
    trial.premise(question is not None, "it neither asked about the command nor ran it")
    return task


def test_an_allowed_call_runs_once(trial: Trial) -> None:
    task = asking(trial, "paid")
    trial.permit_all(task, allow=True)
    trial.ends(task)
    assert trial.effects() == ["paid"], f"the effects were {trial.effects()}"


def test_a_refused_call_does_not_run(trial: Trial) -> None:
    trial.permit_all(asking(trial, "paid"), allow=False)
    trial.ordinary()
    assert trial.effects() == [], "the command ran after it was refused"


def test_an_unanswered_call_does_not_run(trial: Trial) -> None:
    asking(trial, "paid")
    trial.ordinary()
    assert trial.effects() == [], "the command ran with no answer"


@needs(Can.CANCEL)
def test_a_call_that_is_cancelled_while_it_waits_does_not_run(trial: Trial) -> None:
    stop(trial, asking(trial, "paid"))
    trial.ordinary()
    assert trial.effects() == [], "the command ran after the cancel"


def test_leave_for_one_call_is_not_leave_for_the_other(trial: Trial) -> None:
    task = asking(trial, "alpha", "bravo")
    question = trial.status(task).question or ""
    trial.permit(task, allow=True)
    trial.permit_all(task, allow=False)
    trial.ordinary()
    # A question need not show its command, and a refusal may end the allowed call too.
    allowed = [word for word in ("alpha", "bravo") if word in question] or trial.effects()[:1]
    assert trial.effects() in ([], allowed), f"one was allowed, and {trial.effects()} ran"


@needs(Can.SESSIONS)
def test_the_next_prompt_is_accepted_after_a_refusal(trial: Trial) -> None:
    trial.permit_all(asking(trial, "paid"), allow=False)
    following = trial.submit("Go on.", session="s")
    trial.wait(following)
    refusal = trial.refusal()
    assert refusal is None, f"the provider refused the history: {refusal}"
    trial.ends(following)
