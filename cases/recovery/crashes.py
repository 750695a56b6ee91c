"""Start the target on each state that a crash could have left."""

import shutil
from collections.abc import Callable

from redproof.fixtures.trial import Trial
from redproof.injectors.crash import State as Crash
from redproof.injectors.crash import TracedProcess
from redproof.injectors.sweep import sweep


def after_every_crash(
    trial: Trial, process: TracedProcess, check: Callable[[Crash], object], *, power_loss: bool
) -> None:
    __tracebackhide__ = True

    def attempt(crash: Crash) -> None:
        trial.kill()
        shutil.rmtree(trial.disk)
        crash.build(trial.disk)
        trial.start()
        check(crash)

    trial.kill()
    sweep("crash", process.states(power_loss=power_loss), attempt)
