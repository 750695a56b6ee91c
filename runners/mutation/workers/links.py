"""The line to a worker."""

import contextlib
import socket
import subprocess
import sys
from multiprocessing.connection import Connection
from typing import Any, Protocol

from redproof.runners.checkout.folders import remove
from redproof.runners.mutation.model import calls
from redproof.runners.mutation.trials import processes


class LostError(Exception):
    """The worker has gone, or could not be started."""


class Link(Protocol):
    """A worker, wherever it runs. `send` and `receive` raise LostError once it is gone."""

    def send(self, call: calls.Call) -> None: ...
    def receive(self) -> Any: ...
    def is_working(self) -> bool: ...
    def hang_up(self) -> None: ...
    def wait(self) -> None: ...


class LocalLink:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            # In a session of its own, it is not hit by Ctrl-C and can clean up in peace.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", str(__package__), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._connection = Connection(self._socket.dup().detach())
        self._home = ""

    def send(self, call: calls.Call) -> None:
        try:
            self._connection.send(call)
        except OSError:
            raise LostError from None

    def receive(self) -> Any:
        try:
            answer = self._connection.recv()
        except (OSError, EOFError):
            raise LostError from None
        if isinstance(answer, str):
            self._home = answer
        return answer

    def is_working(self) -> bool:
        return processes.is_working(self._process.pid)

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def wait(self) -> None:
        if self._process.wait() and self._home:
            processes.end_marked(self._home)
            remove(self._home)
        self._socket.close()
        self._connection.close()
