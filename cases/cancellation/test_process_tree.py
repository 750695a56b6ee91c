"""A cancel ends the whole process tree."""

import shlex
import sys

import psutil

from redproof.cases.marks import each, needs
from redproof.fixtures.adapters import Can, State
from redproof.fixtures.trial import Model, Trial

pytestmark = needs(Can.OWN_TOOLS)

LAUNCHER = "import subprocess; subprocess.run(['sh', 'child.sh'])"


def alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@needs(Can.CANCEL)
@each(
    "script",
    through_python=f"{shlex.join([sys.executable, '-I', '-S', '-c', LAUNCHER])}; true",
    in_the_background="sh child.sh & wait",
    deaf_to_signals="trap '' TERM INT HUP; sh child.sh; true",
)
def test_a_descendant_never_writes_its_file(trial: Trial, model: Model, script: str) -> None:
    latch = trial.latch()
    (trial.workspace / "script.sh").write_text(script)
    (trial.workspace / "child.sh").write_text(f"{latch.command} && {trial.effect('late')}")
    model.calls(model.shell("sh script.sh; true"))
    task = trial.submit()
    trial.reach(latch, task)
    trial.cancel(task)
    trial.ends(task, State.CANCELLED)
    trial.until(lambda: not any(map(alive, latch.pids)), "the tool's last descendant to die")
    latch.open()
    trial.ordinary()
    assert trial.effects() == []


def test_a_service_outlives_a_normal_finish(trial: Trial, model: Model) -> None:
    latch = trial.latch()
    (trial.workspace / "service.sh").write_text(f"{latch.command} && {trial.effect('served')}")
    model.calls(model.shell("nohup sh service.sh > /dev/null 2>&1 &"))
    trial.run()
    trial.until(lambda: latch.pids, "the service to start")
    latch.open()
    trial.until(lambda: not any(map(alive, latch.pids)), "the service to finish")
    assert trial.effects() == ["served"]
