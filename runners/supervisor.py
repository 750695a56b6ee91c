"""Nothing that a command started outlives it, and neither do its temporary files.

A supervisor, in a process of its own, does the cleaning up once its channel to us closes. So it
goes the same way after a return, a signal, a second signal or SIGKILL.
"""

import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import cast

from redproof.injectors.deadline import pause
from redproof.injectors.supervisor import marks
from redproof.injectors.supervisor.client import SupervisorClient
from redproof.injectors.supervisor.messages import Attach, Own
from redproof.reports.exits import UsageError
from redproof.runners.stops import stops_interrupt

_CTRL_C_SECONDS = 0.25


@contextmanager
def supervised() -> Iterator[None]:
    """Run a command in this. It and all that it starts get a temporary folder of their own."""
    if not hasattr(os, "fork"):  # Windows, which has no supervisor
        with stops_interrupt():
            yield
        return
    mark = marks.new()
    with stops_interrupt(), closing(SupervisorClient()) as supervisor:
        status = supervisor.ask(Own(mark, tempfile.gettempdir()))
        if status.problem:
            raise UsageError(f"cannot make a temporary folder: {status.problem}. Set TMPDIR.")
        variables = {"TMPDIR": status.scratch, **marks.added(mark, os.environ)}
        before = {name: os.environ[name] for name in variables if name in os.environ}
        usual, tempfile.tempdir = tempfile.tempdir, status.scratch
        os.environ.update(variables)
        try:
            yield
        finally:
            tempfile.tempdir = usual
            for name in variables:
                del os.environ[name]
            os.environ.update(before)


def call(command: list[str], env: Mapping[str, str]) -> int:
    """Run a program on our terminal and streams, and then end all that it started."""
    sys.stdout.flush()
    if not hasattr(os, "fork"):
        try:
            return subprocess.call(command, env=env)
        except OSError as error:
            raise UsageError(f"cannot run {command[0]}: {error.strerror}.") from None
    mark = marks.new()
    with closing(SupervisorClient(attached=True)) as supervisor:
        supervisor.ask(Own(mark))
        attach = Attach(command, {**env, **marks.added(mark, env)}, os.getpgrp())
        if problem := supervisor.ask(attach).problem:
            raise UsageError(f"cannot run {command[0]}: {problem}.")
        try:
            supervisor.wait(lambda status: status.returncode is not None, math.inf)
        except KeyboardInterrupt:
            pause(_CTRL_C_SECONDS)  # it may have had the Ctrl-C too, and be cleaning up
            raise
        return cast(int, supervisor.ask().returncode)
