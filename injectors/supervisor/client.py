"""The test's side of a supervisor."""

import contextlib
import select
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import cast

from redproof.injectors.deadline import Deadline
from redproof.injectors.supervisor.messages import ProgramStatus, SupervisorRequest, receive, send

_TURN = 0.02  # how long one waiting thread keeps the others out


class SupervisorClient:
    def __init__(self, *, attached: bool = False) -> None:
        """An `attached` supervisor has our terminal and streams, to hand to its program."""
        self._channel, theirs = socket.socketpair()
        self._channel.setblocking(True)
        streams = None if attached else subprocess.DEVNULL
        with theirs:
            # Not in our group, so that Ctrl-C reaches the test and leaves it to clean up.
            self._supervisor = subprocess.Popen(
                [sys.executable, "-P", "-m", "redproof.injectors.supervisor", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=streams,
                stdout=streams,
                start_new_session=not attached,
                process_group=0 if attached else None,
            )
        self.pid = self._supervisor.pid
        self._lock = threading.RLock()
        self._status = ProgramStatus()

    def ask(self, request: SupervisorRequest = None) -> ProgramStatus:
        """Have a request carried out, and return a status that is no older than it."""
        with self._lock:
            answered = self._status.answered
            send(self._channel, request)
            while self._status.answered == answered:
                self._status = cast(ProgramStatus, receive(self._channel))
            return self._status

    def wait(self, until: Callable[[ProgramStatus], bool], seconds: float) -> bool:
        deadline = Deadline(seconds)
        poller = select.poll()
        poller.register(self._channel, select.POLLIN)
        while not until(self._status):
            news = poller.poll(min(deadline.left, _TURN) * 1000)
            with self._lock:
                if news and poller.poll(0):
                    self._status = cast(ProgramStatus, receive(self._channel))
            if not news and not deadline.left:
                return False
        return True

    def close(self) -> None:
        """End every process that it keeps."""
        # A fork of the test may hold the socket too, so closing ours would not be seen.
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)
        self._channel.close()
        try:
            self._supervisor.wait()
        finally:
            while self._supervisor.returncode is None:  # told to stop meanwhile, as we are doing
                with contextlib.suppress(KeyboardInterrupt):
                    self._supervisor.wait()
