"""Failure blocks descendants only."""

from redproof.cases.flows.graphs import flow, prompt, requests_of
from redproof.cases.marks import needs
from redproof.fixtures.adapters import Can, State
from redproof.fixtures.trial import Model, Trial
from redproof.injectors.wire import Status

pytestmark = needs(Can.FLOWS)


def test_descendants_of_a_failed_node_never_start(trial: Trial, model: Model) -> None:
    model.keeps(Status(400), when=prompt("a"))
    status = trial.ends(trial.submit_flow(flow("abcx", ["ab", "xb", "bc"])), State.FAILED)
    blocked = {"b": State.BLOCKED, "c": State.BLOCKED}
    assert status.nodes == {"a": State.FAILED, "x": State.DONE, **blocked}
    trial.ordinary()
    assert requests_of(model, "b") + requests_of(model, "c") == []


def test_an_independent_branch_finishes_after_the_failure(trial: Trial, model: Model) -> None:
    model.keeps(Status(400), when=prompt("a"))
    gate = model.says("Held.", when=prompt("x")).hold()
    task = trial.submit_flow(flow("axy", ["xy"]))
    trial.until(lambda: trial.status(task).nodes.get("a") is State.FAILED, "the failure", task)
    gate.release()
    status = trial.ends(task, State.FAILED)
    assert status.nodes == {"a": State.FAILED, "x": State.DONE, "y": State.DONE}
