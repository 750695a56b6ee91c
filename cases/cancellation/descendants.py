"""A command whose distant descendant is held just before it would write a file."""

import shlex
import sys

from redproof.cases.marks import each
from redproof.fixtures.trial import Latch, Trial

LAUNCHER = "import subprocess; subprocess.run(['sh', 'child.sh'])"

each_script = each(
    "script",
    through_python=f"{shlex.join([sys.executable, '-I', '-S', '-c', LAUNCHER])}; true",
    in_the_background="sh child.sh & wait",
    deaf_to_signals="trap '' TERM INT HUP; sh child.sh; true",
)


def hold_a_descendant(trial: Trial, script: str) -> tuple[str, Latch]:
    latch = trial.latch()
    (trial.workspace / "script.sh").write_text(script)
    (trial.workspace / "child.sh").write_text(f"{latch.command} && {trial.effect('late')}")
    trial.model.calls(trial.model.shell("sh script.sh; true"))
    task = trial.submit()
    trial.reach(latch, task)
    trial.premise(latch.alive, "the tool's last descendant had died already")
    return task, latch


def never_writes(trial: Trial, latch: Latch) -> None:
    trial.wait_for_exit(latch)
    latch.open()
    trial.ordinary()
    assert trial.effects() == [], "the descendant wrote its file"
