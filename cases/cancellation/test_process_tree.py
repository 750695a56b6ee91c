"""A cancel ends the whole process tree.

Tried with script, shell, Python and a child; a service that should live on.
"""

from redproof.cases.cancellation.descendants import each_script, hold_a_descendant, never_writes
from redproof.cases.cancellation.stopping import stop
from redproof.cases.marks import needs
from redproof.fixtures.adapters import Can
from redproof.fixtures.trial import Model, Trial

pytestmark = needs(Can.OWN_TOOLS)


@needs(Can.CANCEL)
@each_script
def test_a_descendant_never_writes_its_file(trial: Trial, script: str) -> None:
    task, latch = hold_a_descendant(trial, script)
    stop(trial, task)
    never_writes(trial, latch)


def test_a_service_outlives_a_normal_finish(trial: Trial, model: Model) -> None:
    latch = trial.latch()
    service = f": > started; {latch.command} && {trial.effect('served')}"
    (trial.workspace / "service.sh").write_text(service)
    # The command waits for it, or a runtime that ends services could end it before it is seen.
    wait = "until [ -e started ]; do sleep 0.02; done"
    model.calls(model.shell(f"nohup sh service.sh > /dev/null 2>&1 & {wait}"))
    trial.run()
    trial.reach(latch, None)
    latch.open()
    trial.wait_for_exit(latch)
    assert trial.effects() == ["served"], "the service was ended with the task"
