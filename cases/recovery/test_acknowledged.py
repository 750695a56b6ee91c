"""What was acknowledged survives.

Tried with a torn record and then a whole one, a full disk at every write, a power loss.
"""

import errno
import os
from contextlib import suppress
from itertools import count

import pytest

from redproof.cases.marks import each, needs
from redproof.cases.recovery.crashes import after_every_crash
from redproof.fixtures.adapters import Can, RefusedError, State
from redproof.fixtures.trial import Model, Trial, UnsupportedError
from redproof.injectors.crash import State as Crash
from redproof.injectors.sweep import Point, Sweep

pytestmark = needs(Can.JOURNAL)


def test_a_result_survives_a_kill_and_its_id_is_not_reused(trial: Trial, model: Model) -> None:
    model.says("The result.")
    task = trial.submit()
    status = trial.ends(task)
    trial.restart()
    assert trial.submit() != task
    assert trial.status(task) == status


def sizes(trial: Trial) -> dict[str, int]:
    return {str(p): p.stat().st_size for p in trial.site.state.rglob("*") if p.is_file()}


def tear_the_last_record(trial: Trial, **fields: str) -> None:
    """Run one more task, and leave the target dead with half of that task's last record."""
    before = sizes(trial)
    trial.run(**fields)
    trial.kill()
    grown = [path for path, size in sizes(trial).items() if size > before.get(path, size)]
    # A database's main file is not a log: its own journal is what a crash can tear.
    logs = [path for path in grown if not _is_database(path)]
    if not logs:
        raise UnsupportedError("a journal that grows by appending")
    for path in logs:
        os.truncate(path, os.path.getsize(path) - 2)


def test_a_torn_last_record_hides_no_earlier_one(trial: Trial) -> None:
    first = trial.submit()
    trial.ends(first)
    tear_the_last_record(trial)
    trial.start()
    later = trial.submit()
    trial.ends(later)
    trial.restart()
    journal = trial.journal()
    assert (journal.get(first), journal.get(later)) == (State.DONE, State.DONE)


@needs(Can.SESSIONS)
def test_a_torn_record_and_then_a_whole_one_hide_no_history(trial: Trial, model: Model) -> None:
    trial.run("Before the tear.", session="s")
    tear_the_last_record(trial, session="s")
    trial.start()
    trial.run("After the tear.", session="s")
    trial.restart()
    trial.run(session="s")
    assert "Before the tear." in model.requests[-1].text
    assert "After the tear." in model.requests[-1].text


def _is_database(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(6) == b"SQLite"


def test_a_save_on_a_full_disk_does_not_block_the_next_start(trial: Trial) -> None:
    process = trial.restart_traced()
    trial.run(session="s")
    for nth in count(1):
        before = sizes(trial)
        process.arm(nth, errno.ENOSPC, lasting=True)
        with suppress(RefusedError):
            trial.wait(trial.submit(session="s"))
        fired = process.fired
        process.disarm()
        if not fired:
            break
        # A later save would mend a file that this one has emptied, so start again before it.
        if nth == 1 or any(size < before.get(path, 1) for path, size in sizes(trial).items()):
            trial.inputs.append(f"ENOSPC from operation {nth}, then a restart")
            process = trial.restart_traced()
            trial.run(session="s")
    assert nth > 1, "a whole task wrote nothing to the disk"


@each("lasting", for_one_write=False, until_the_task_ends=True)
def test_a_full_disk_loses_nothing_that_was_acknowledged(trial: Trial, lasting: bool) -> None:
    process = trial.restart_traced()
    said: dict[str, State] = {}
    run = Sweep("full-disk")
    for nth in count(1):
        process.arm(nth, errno.ENOSPC, lasting=lasting)
        with run.trying(Point(str(nth), f"ENOSPC at operation {nth}")), suppress(RefusedError):
            task = trial.submit()
            said[task] = trial.wait(task).state
        fired = process.fired
        process.disarm()
        if not fired:
            break
    run.finish()
    assert nth > 1, "a whole task wrote nothing to the disk"
    trial.restart()
    journal = trial.journal()
    assert said.keys() <= journal.keys(), "an accepted task is gone"
    assert {journal[task] for task in said if said[task] is State.DONE} == {State.DONE}


@pytest.mark.slow
def test_a_power_loss_loses_nothing_that_was_acknowledged(trial: Trial, model: Model) -> None:
    process = trial.restart_traced()
    gate = model.says("Held.").hold()
    task = trial.submit()
    accepted = len(process.operations)
    gate.release()
    trial.ends(task)
    finished = len(process.operations)

    def check(crash: Crash) -> None:
        state = trial.journal().get(task)
        assert state or crash.operations < accepted, "the accepted task is gone"
        assert state is State.DONE or crash.operations < finished, f"the finished task is {state}"

    after_every_crash(trial, process, check, power_loss=True)
