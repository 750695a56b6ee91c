"""Resources settle.

Tried with 200 tasks that write, run commands, fail and are cancelled; the counts of threads,
descriptors, children and temporary files.
"""

from collections import Counter
from contextlib import suppress

import psutil
import pytest

from redproof.cases.case_trial import temp_of
from redproof.cases.marks import claims, needs
from redproof.fixtures.adapters import Can
from redproof.fixtures.provider import Answer, Call, Request
from redproof.fixtures.trial import Model, Trial
from redproof.injectors import wire

pytestmark = [needs(Can.RESOURCES), pytest.mark.own_temp, pytest.mark.slow]

BATCHES, WARM_UP = 20, 2
SLACK = BATCHES // 2  # a pool may still grow a little, but a leak adds one or more in each batch


def counts(trial: Trial) -> dict[str, int]:
    """Over the whole tree, since the process that was started may be only a launcher."""
    root = psutil.Process(trial.adapter.pid())
    children = root.children(recursive=True)
    found = Counter(
        {"children": len(children), "temporary files": len(list(temp_of(trial).rglob("*")))}
    )
    for process in (root, *children):
        with suppress(psutil.Error):
            found.update(threads=process.num_threads(), descriptors=process.num_fds())
    return found


def batch(trial: Trial) -> None:
    """Ten tasks, with one or more of each kind."""
    tasks = [trial.submit(prompt) for prompt in ("Write.", "Run.", *["Answer."] * 6)]
    trial.fails(trial.submit("Fail."))
    gate = trial.model.says("Held.", when="Wait.").hold()
    held = trial.submit("Wait.")
    trial.reach(gate, held)
    if claims(trial, Can.CANCEL):
        trial.cancel(held)
        trial.wait(held)
    gate.release()
    trial.wait(held)
    for task in tasks:
        trial.ends(task)


def test_after_hundreds_of_tasks_no_count_keeps_growing(trial: Trial, model: Model) -> None:
    def uses(call: Call, prompt: str) -> None:
        def turn(request: Request) -> Answer:
            called = any(message.role in ("assistant", "tool") for message in request.messages)
            return model.final("Done.") if called else Answer(calls=[call])

        model.keeps(turn, when=prompt)

    uses(model.write("a.txt", "a"), "Write.")
    uses(model.shell("echo hello"), "Run.")
    model.keeps(wire.Status(400), when="Fail.")
    for _ in range(WARM_UP):
        batch(trial)
    before = counts(trial)
    later = []
    for _ in range(BATCHES):
        batch(trial)
        later.append(counts(trial))
    # What waits for a garbage collector rises and falls. Only a leak never comes down again.
    after = {name: min(each[name] for each in later[SLACK:]) for name in before}
    grown = {name: (was, after[name]) for name, was in before.items() if after[name] > was + SLACK}
    assert not grown, f"over {BATCHES * 10} tasks these grew, from and to: {grown}"
