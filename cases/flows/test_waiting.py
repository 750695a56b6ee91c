"""A node waits for its parents."""

from redproof.cases.flows.graphs import flow, prompt, requests_of
from redproof.cases.marks import needs
from redproof.fixtures.adapters import Can, Flow, State
from redproof.fixtures.trial import Model, Trial

pytestmark = needs(Can.FLOWS)


def test_a_child_is_queued_until_its_last_parent_answers(trial: Trial, model: Model) -> None:
    gate = model.says("Held.", when=prompt("a")).hold()
    task = trial.submit_flow(flow("abc", ["ac", "bc"]))
    trial.reach(gate, task)
    trial.until(lambda: trial.status(task).nodes["b"].ended, "the other parent to end", task)
    trial.ordinary()
    status = trial.status(task)
    assert status.state is State.RUNNING
    assert status.nodes == {"a": State.RUNNING, "b": State.DONE, "c": State.QUEUED}
    assert requests_of(model, "c") == []
    gate.release()
    trial.ends(task)
    assert requests_of(model, "c")


def test_a_child_receives_its_parents_outputs_as_text(trial: Trial, model: Model) -> None:
    output = 'a "quote", \\1, 中文 and {{two}}'
    model.keeps(model.final(output), when=prompt("one"))
    model.keeps(model.final("plain"), when=prompt("two"))
    child = ("c", prompt("c") + " First {{one}}; then {{two}}.")
    trial.ends(trial.submit_flow(Flow((*flow(["one", "two"]).nodes, child))))
    assert f"First {output}; then plain." in requests_of(model, "c")[0].text
