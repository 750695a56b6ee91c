"""A delegate is isolated.

Tried with a delegate that writes, runs a command and delegates again; a cancel, a budget and the
count of tokens; the parent's history.
"""

from redproof.cases.cancellation.stopping import stop
from redproof.cases.marks import each, needs
from redproof.fixtures.adapters import Can, State
from redproof.fixtures.provider import Call, Usage
from redproof.fixtures.trial import Model, Trial, UnsupportedError

pytestmark = needs(Can.DELEGATE)

BRIEF = "Look into the matter."


def delegate(trial: Trial, brief: str = BRIEF) -> Call:
    if not trial.target.tools.delegate:
        raise UnsupportedError("a tool to delegate")
    name, parameter = trial.target.tools.delegate
    return Call(name, {parameter: brief})


def test_the_parent_gets_the_delegates_answer_and_nothing_else(trial: Trial, model: Model) -> None:
    (trial.workspace / "a.txt").write_text("alpha")
    model.calls(delegate(trial))
    model.calls(model.read("a.txt"), text="Thinking aloud.", when=BRIEF)
    model.says("The finding.", when="alpha")
    model.says("The report.")
    assert "The report." in trial.run(delegate=True).output
    assert len(model.requests) >= 4, "the delegate did not get its brief, or could not read"
    history = model.requests[-1].text
    assert "The finding." in history
    leaked = [text for text in ("Thinking aloud.", "alpha") if text in history]
    assert not leaked, f"the parent's history holds {leaked}"


@needs(Can.USAGE)
def test_a_delegates_tokens_count_once(trial: Trial, model: Model) -> None:
    trial.provider.reply(calls=[delegate(trial)], usage=Usage(1000, 100))
    for usage in (Usage(200, 20), Usage(30, 3)):
        answer = model.final("Finished.")
        trial.provider.reply(answer.text, calls=answer.calls, usage=usage)
    status = trial.run(delegate=True)
    later = len(model.requests[3:]) * (Usage().input + Usage().output)  # a target's review turns
    assert status.tokens == 1353 + later


@needs(Can.MAX_TOKENS)
def test_a_delegate_spends_its_parents_budget(trial: Trial, model: Model) -> None:
    (trial.workspace / "a.txt").touch()
    trial.provider.reply(calls=[delegate(trial)], usage=Usage(10, 5))
    # Counted, so that a delegate with no budget comes to an end.
    trial.provider.reply(calls=[model.read("a.txt")], usage=Usage(10, 5), times=6, optional=True)
    status = trial.wait(trial.submit(delegate=True, max_tokens=40))
    assert len(model.requests) == 3, f"40 tokens bought {len(model.requests)} rounds of 15"
    assert status.state is not State.DONE


@needs(Can.CANCEL)
def test_a_cancel_of_the_parent_stops_the_delegate(trial: Trial, model: Model) -> None:
    (trial.workspace / "a.txt").touch()
    model.calls(delegate(trial))
    gate = model.calls(model.read("a.txt")).hold()
    task = trial.submit(delegate=True)
    trial.reach(gate, task)
    stop(trial, task)
    trial.wait_for_hangup(gate)
    gate.release()
    trial.ordinary()
    assert len(model.requests) == 2


@needs(Can.CONFINED_DELEGATE)
@each("by_command", file_tool=False, command=True)
def test_a_delegate_cannot_write(trial: Trial, model: Model, by_command: bool) -> None:
    model.calls(delegate(trial))
    model.calls(model.shell("echo a > a.txt") if by_command else model.write("a.txt", "a"))
    trial.wait(trial.submit(delegate=True))
    assert trial.file("a.txt") is None


@needs(Can.CONFINED_DELEGATE)
def test_a_delegate_cannot_delegate_again(trial: Trial, model: Model) -> None:
    model.calls(delegate(trial))
    model.calls(delegate(trial, "Go deeper."))
    trial.wait(trial.submit(delegate=True))
    messages = (message for request in model.requests for message in request.messages)
    assert not any(each.role == "user" and "Go deeper." in each.text for each in messages), (
        "a second delegate was started"
    )


def test_the_parent_can_still_write_after_a_delegate(trial: Trial, model: Model) -> None:
    model.calls(delegate(trial))
    model.says("The finding.")
    model.calls(model.write("a.txt", "a"))
    trial.run(delegate=True)
    assert trial.file("a.txt") == "a"
