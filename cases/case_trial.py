"""The trial that the cases get, and the other ways in which it can start a target."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from redproof.cases.forking import Forked
from redproof.fixtures.adapters import Target, Way
from redproof.fixtures.adapters.messages import LaunchProgram
from redproof.fixtures.trial import Trial
from redproof.fixtures.trial.launcher import Launcher
from redproof.injectors.process import Process


class CaseTrial(Trial):
    """With `own_temp` the target has a TMPDIR to itself. With `forks` its usual start is a fork."""

    def __init__(self, target: Target, folder: Path, *, own_temp: bool, forks: bool) -> None:
        super().__init__(target, folder)
        self._temp = {"TMPDIR": str(temp_of(self))} if own_temp else {}
        self._forks = forks
        self.skips_a_start = False

    def start(self) -> None:
        if self.skips_a_start:
            self.skips_a_start = False
            return
        if self._temp:
            temp_of(self).mkdir(exist_ok=True)
        self.site = replace(self.site, env={**self.site.env, **self._temp})
        super().start()

    def _launch_with(self, launcher: Launcher) -> LaunchProgram:
        return partial(self._launch, launcher)

    def _launch(
        self,
        launcher: Launcher,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        ready: int | str | re.Pattern[str] | None = None,
    ) -> Process:
        env = {**self.site.env, **(env or {})}
        if not self._forks or launcher.traced or self.site.way is not Way.USUAL:
            return launcher(command, env=env, ready=ready)
        assert isinstance(ready, re.Pattern)
        forked = Forked(command, {**self.site.inherited, **env}, self.site)
        launcher.cleanup.callback(forked.kill)
        forked.await_line(ready)
        return cast(Process, forked)


def temp_of(trial: Trial) -> Path:
    return trial.disk / "temp"


def restart_in(trial: Trial, way: Way) -> None:
    trial.inputs.append(f"start: {way}")
    trial.site = replace(trial.site, way=way)
    trial.restart()
