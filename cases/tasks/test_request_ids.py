"""Accepted input is stored once, before it is acknowledged.

Tried with one request id twice, and after a restart.
"""

from redproof.cases.marks import needs
from redproof.fixtures.adapters import Can
from redproof.fixtures.trial import Model, Trial


@needs(Can.REQUEST_IDS)
def test_the_same_request_id_twice_is_one_task(trial: Trial, model: Model) -> None:
    gate = model.calls(model.shell(trial.effect("paid"))).hold()
    task = trial.submit("Pay.", session="s", request_id="r1")
    trial.reach(gate, task)
    assert trial.submit("Pay.", session="s", request_id="r1") == task
    gate.release()
    trial.ends(task)
    assert trial.effects() == ["paid"]


@needs(Can.REQUEST_IDS)
def test_a_request_id_is_remembered_after_a_restart(trial: Trial, model: Model) -> None:
    task = trial.submit("Pay.", session="s", request_id="r1")
    trial.ends(task)
    asked = len(model.requests)
    trial.restart()
    assert trial.submit("Pay.", session="s", request_id="r1") == task
    trial.ordinary()
    assert len(model.requests) == asked


@needs(Can.REQUEST_IDS)
def test_the_same_words_under_another_id_or_none_are_new_tasks(trial: Trial) -> None:
    tasks = [trial.submit("Pay.", request_id=name) for name in ("r1", "r2", None, None)]
    assert len(set(tasks)) == 4
    for task in tasks:
        trial.ends(task)


@needs(Can.JOURNAL, Can.QUEUE)
def test_a_task_that_only_waits_its_turn_is_stored(trial: Trial, model: Model) -> None:
    gate = model.says("Held.").hold()
    trial.reach(gate, trial.submit(session="s"))
    task = trial.submit(session="s")
    trial.restart()
    assert task in trial.journal()
