"""One stage at work: its commands share a deadline and a log, and its findings give its result."""

import os
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from redproof.injectors.deadline import Deadline, real_seconds
from redproof.injectors.process import Process, ProcessError
from redproof.reports.receipt.model import Command, Result, Stage, worst
from redproof.runners.checkout.git import GIT_VARIABLES
from redproof.runners.verify.secrets import Secrets, is_provider_key

_UNCLEAN = (
    *("PYTHONHOME", "PYTHONPATH", "PYTHONOPTIMIZE", "PYTHONPYCACHEPREFIX", "VIRTUAL_ENV"),
    *("PYTEST_ADDOPTS", "PYTEST_CURRENT_TEST", "PYTEST_PLUGINS", "REDPROOF_PYTEST_LOG"),
    *("PIP_PREFIX", "PIP_ROOT", "PIP_TARGET", "PIP_USER", *GIT_VARIABLES),
)
_LOG_LIMIT = 4 << 20
_TAIL_LINES = 8


class StopError(Exception):
    """The stage cannot go on, and has said why."""


class AbsentError(Exception):
    """The project has nothing for this stage. The message says what, as in "no repros"."""


class Ran(NamedTuple):
    code: int
    output: str

    @property
    def tail(self) -> str:
        lines = [line.rstrip() for line in self.output.splitlines() if line.strip()]
        return "".join(f"\n| {line[:300]}" for line in lines[-_TAIL_LINES:])


class Work:
    def __init__(
        self, name: str, seconds: float, folder: Path, secrets: Secrets, real_provider: bool = False
    ) -> None:
        self.name, self.folder = name, folder
        self.empty = folder / "empty"
        """A working folder from which nothing of the project can be reached."""
        self.empty.mkdir(parents=True)
        self.counts: dict[str, int] = {}
        self.notes: list[str] = []
        self.artifacts: dict[str, str] = {}
        self._seconds, self._secrets, self._real_provider = seconds, secrets, real_provider
        self._start, self._deadline = real_seconds(), Deadline(seconds)
        self._findings: list[tuple[Result, str]] = []
        self._commands: list[Command] = []
        self._log: list[str] = []
        self._withheld: set[str] = set()

    def find(self, reason: str, result: Result = Result.FAILED) -> None:
        self._findings.append((result, reason))

    def stop(self, reason: str, result: Result = Result.FAILED) -> StopError:
        self.find(reason, result)
        return StopError()

    def run(self, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> Ran:
        """Run the project's code. Without the keys, it cannot use a real provider unnoticed."""
        if not self._real_provider:
            self._withheld.update(filter(is_provider_key, os.environ.keys() - env.keys()))
        return self._run(command, cwd, env, self._withheld)

    def _run(
        self, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str], keys: Iterable[str]
    ) -> Ran:
        """Run a command, and end all that it started. The deadline stops the stage."""
        words = list(map(str, command))
        unset = [name for name in (*_UNCLEAN, *keys) if name in os.environ and name not in env]
        process = Process(["env", *(f"-u{name}" for name in unset), *words], cwd=cwd, env=env)
        try:
            with process:
                code = process.wait(self._deadline.left)
        except ProcessError:
            code = None
        finally:
            whole = process.output
            # From a line's start, since half of a credential is not known for one.
            cut = "[cut]\n" + whole[-_LOG_LIMIT:].partition("\n")[2]
            output = self._secrets.hide(whole if len(whole) <= _LOG_LIMIT else cut)
            self._log.append(f"$ {self._secrets.hide(shlex.join(words))}\n{output}")
        self._commands.append(Command([*map(self._secrets.hide, words)], code))
        if code is None:
            tail = Ran(0, output).tail
            raise self.stop(f"Its deadline of {self._seconds:g} s passed.{tail}", Result.TIMED_OUT)
        return Ran(code, output)

    def must(self, what: str, ran: Ran) -> Ran:
        if ran.code:
            raise self.stop(f"{what} exited with {ran.code}.{ran.tail}")
        return ran

    def tool(
        self, module: str, *arguments: str | Path, cwd: Path, env: Mapping[str, str] = {}
    ) -> Ran:
        """Run a module of redproof's own environment."""
        paths = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        ours = module.startswith("redproof.")
        if ours:
            env = {**env, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, paths))}
        return self._run([sys.executable, "-P", "-m", module, *arguments], cwd, env, ())

    def finish(self, root: Path, log: str) -> Stage:
        """Write the log, at `log` under `root`."""
        if not (self._commands or self._findings):
            self.find("It ran nothing.", Result.EMPTY)
        if self._findings and self._withheld:
            self.notes.append(f"It ran without {', '.join(sorted(self._withheld))}.")
        reasons = [self._secrets.hide(reason) for _, reason in self._findings]
        notes = [*map(self._secrets.hide, self.notes)]
        (root / log).write_text("\n".join([*self._log, *reasons, *notes, ""]), "utf-8")
        return Stage(
            self.name,
            worst([Result.PASSED, *(result for result, _ in self._findings)]),
            self._seconds,
            round(real_seconds() - self._start, 2),
            reasons,
            notes,
            self.counts,
            self._commands,
            log,
            self.artifacts,
        )
