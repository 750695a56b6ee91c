"""Settings are fixed when the task is accepted.

Tried with a change while it runs or waits.
"""

import pytest

from redproof.cases.flows.graphs import flow
from redproof.cases.marks import needs
from redproof.fixtures.adapters import Can, RefusedError
from redproof.fixtures.trial import Model, Trial


@needs(Can.SETTINGS)
def test_a_task_uses_the_configured_model_key_and_address(trial: Trial, model: Model) -> None:
    trial.run()
    request = model.requests[0]
    assert request.model == trial.site.model
    key = trial.site.api_key
    assert (
        request.headers.get("authorization") == f"Bearer {key}" or key in request.headers.values()
    ), "the request does not carry the configured key"
    assert trial.site.base_url == f"http://{request.headers['host']}/v1"


@needs(Can.SETTINGS)
def test_a_running_task_keeps_its_settings_and_a_new_one_does_not(
    trial: Trial, model: Model
) -> None:
    old = trial.site.model
    gate = model.calls(model.write("a.txt", "a")).hold()
    task = trial.submit()
    trial.reach(gate, task)
    trial.configure(model="new-model")
    gate.release()
    trial.ends(task)
    assert {request.model for request in model.requests} == {old}
    trial.run()
    assert model.requests[-1].model == "new-model"


@needs(Can.SETTINGS, Can.QUEUE)
def test_a_queued_task_keeps_its_settings(trial: Trial, model: Model) -> None:
    old = trial.site.model
    gate = model.says("Held.").hold()
    trial.reach(gate, trial.submit(session="s"))
    task = trial.submit(session="s")
    trial.configure(model="new-model")
    gate.release()
    trial.ends(task)
    assert {request.model for request in model.requests} == {old}


@needs(Can.SETTINGS, Can.GRAPHS)
def test_the_later_nodes_of_a_flow_keep_its_settings(trial: Trial, model: Model) -> None:
    old = trial.site.model
    gate = model.says("Held.").hold()
    task = trial.submit_flow(flow("ab", ["ab"]))
    trial.reach(gate, task)
    trial.configure(model="new-model")
    gate.release()
    trial.ends(task)
    assert {request.model for request in model.requests} == {old}


@needs(Can.SETTINGS, Can.JOURNAL)
def test_with_no_model_no_task_is_accepted(trial: Trial) -> None:
    name = trial.site.model
    trial.configure(model="")
    with pytest.raises(RefusedError):
        trial.submit()
    assert trial.journal() == {}
    trial.configure(model=name)
