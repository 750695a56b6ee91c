"""A killed task is interrupted, never done.

Tried with a kill at every write, and again during recovery.
"""

import pytest

from redproof.cases.marks import needs
from redproof.cases.recovery.crashes import after_every_crash
from redproof.fixtures.adapters import Can, State
from redproof.fixtures.trial import Model, Trial
from redproof.injectors.crash import State as Crash

pytestmark = needs(Can.JOURNAL)


def test_a_task_killed_at_the_model_is_interrupted(trial: Trial, model: Model) -> None:
    gate = model.says("Nearly finished now.").hold("finish")
    task = trial.submit()
    trial.reach(gate, task)
    trial.restart()
    assert trial.journal() == {task: State.INTERRUPTED}


@pytest.mark.slow
def test_a_kill_at_any_write_leaves_it_interrupted_or_truly_done(
    trial: Trial, model: Model
) -> None:
    process = trial.restart_traced()
    model.calls(model.write("note.txt", "hello"))
    gate = model.says("Created it.").hold()
    task = trial.submit()
    trial.reach(gate, task)
    unanswered = len(process.operations)
    gate.release()
    trial.ends(task)

    def check(crash: Crash) -> None:
        state = trial.journal().get(task)
        assert state in (None, State.INTERRUPTED, State.DONE), f"the task is {state}"
        if state is State.DONE:
            assert crash.operations > unanswered, "it is done before the model had answered"
            assert trial.file("note.txt") == "hello"

    after_every_crash(trial, process, check, power_loss=False)


@pytest.mark.slow
def test_a_second_kill_during_recovery_loses_nothing(trial: Trial, model: Model) -> None:
    done = trial.submit()
    trial.ends(done)
    gate = model.says("Held.").hold()
    killed = trial.submit()
    trial.reach(gate, killed)
    process = trial.restart_traced()

    def check(_: Crash) -> None:
        assert trial.journal() == {done: State.DONE, killed: State.INTERRUPTED}

    after_every_crash(trial, process, check, power_loss=False)
