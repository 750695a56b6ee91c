"""Run `python -c CODE ARGUMENTS` in a fork of this process, for a tenth of the cost of a start.

It is only for the reference runtime, which keeps no state in its modules and whose tools die with
it. Any other program gets a real start, and a supervisor that ends its descendants.
"""

import gc
import os
import re
import signal
import sys
import tempfile
import threading
import traceback
import warnings
from collections.abc import Mapping, Sequence
from typing import NoReturn

from redproof.fixtures.adapters import Site
from redproof.injectors.deadline import Deadline, pause
from redproof.injectors.process import ProcessError

START_SECONDS = 30


class Forked:
    """As much of a `Process` as the HTTP adapter uses. It is ready once it has printed `ready`."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], site: Site) -> None:
        self._log = site.log
        self._log.touch()
        self._printed = self._log.stat().st_size
        lifeline, self._held = os.pipe()
        with warnings.catch_warnings():
            # The other threads are the provider's, and the child uses none of their locks.
            warnings.simplefilter("ignore", DeprecationWarning)
            self.pid = os.fork()
        if self.pid == 0:
            _become(command, env, site, lifeline)
        os.close(lifeline)
        self._killed = False

    def await_line(self, ready: re.Pattern[str]) -> None:
        deadline = Deadline(START_SECONDS)
        while deadline.left:
            ended = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            output = self._log.read_bytes()[self._printed :].decode(errors="replace")
            self.match = ready.search(output.rpartition("\n")[0])
            if self.match:
                return
            if ended:
                break
            pause(0.002)
        raise ProcessError(f"the runtime never became ready:\n{output}")

    def kill(self) -> None:
        if not self._killed:
            self._killed = True
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
            os.close(self._held)


def _become(command: Sequence[str], env: Mapping[str, str], site: Site, lifeline: int) -> NoReturn:
    try:
        gc.freeze()  # or an inherited object could close a descriptor whose number is reused
        os.setsid()
        os.dup2(lifeline, 0)
        log = os.open(site.log, os.O_WRONLY | os.O_APPEND)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)
        inherited = sys.stdout, sys.stderr  # noqa: F841  held, for the same reason
        sys.stdout, sys.stderr = (open(number, "w", closefd=False) for number in (1, 2))  # noqa: SIM115
        os.chdir(site.workspace)
        os.environ.clear()
        os.environ.update(env)
        tempfile.tempdir = None
        threading.Thread(target=_end_with_the_parent, daemon=True).start()
        _, option, code, *arguments = command
        sys.argv = [option, *arguments]
        exec(code, {})
    except BaseException:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(1)


def _end_with_the_parent() -> None:
    os.read(0, 1)
    os._exit(1)
