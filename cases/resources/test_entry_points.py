"""Every way to start it is the same program.

Tried with a console script and `python -m`, or their like: each lists and cancels a running task,
and knows the other's.
"""

from redproof.cases.case_trial import restart_in
from redproof.cases.marks import each, needs
from redproof.fixtures.adapters import Can, State, Way
from redproof.fixtures.trial import Model, Trial

pytestmark = needs(Can.SECOND_ENTRY, Can.JOURNAL)


@needs(Can.CANCEL)
@each("way", second_entry=Way.SECOND_ENTRY, usual=Way.USUAL)
def test_each_main_entry_lists_and_cancels_a_running_task(
    trial: Trial, model: Model, way: Way
) -> None:
    if way is not trial.site.way:
        restart_in(trial, way)
    gate = model.says("Held.").hold()
    task = trial.submit()
    trial.reach(gate, task)
    assert trial.journal() == {task: State.RUNNING}
    trial.cancel(task)
    trial.ends(task, State.CANCELLED)
    trial.wait_for_hangup(gate)
    assert trial.journal() == {task: State.CANCELLED}


def test_one_entry_knows_the_tasks_of_the_other(trial: Trial) -> None:
    task = trial.submit()
    trial.ends(task)
    restart_in(trial, Way.SECOND_ENTRY)
    assert trial.journal() == {task: State.DONE}
