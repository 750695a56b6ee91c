"""What a test and its supervisor say to each other, over a private socket pair."""

import pickle
import socket
from typing import NamedTuple

from redproof.injectors.supervisor.operations import Aim, Operation


class Watch(NamedTuple):
    """Trace what happens to `folder`, into the file `journal`. Refuse changes to `protected`,
    and note which of the paths in `reads` are read."""

    folder: str
    journal: str | None
    protected: tuple[str, ...] = ()
    aim: Aim | None = None
    reads: frozenset[str] = frozenset()

    def protects(self, path: str) -> bool:
        """A link may lead to a folder that holds the watched one."""
        below = f"{path}/".startswith
        return any(below(f"{root.rstrip('/')}/") for root in self.protected) and not below(
            f"{self.folder}/"
        )


class Start(NamedTuple):
    command: list[str]
    cwd: str
    env: dict[str, str]
    log: str
    watch: Watch | None


class Attach(NamedTuple):
    """Start a program on the supervisor's own streams, in a process group."""

    command: list[str]
    env: dict[str, str]
    group: int


class Own(NamedTuple):
    """At the end, also end the processes with this mark. With `parent`, make a temporary folder
    there, and remove it after them."""

    mark: str
    parent: str | None = None


class Signal(NamedTuple):
    number: int


class KillAll(NamedTuple):
    """Kill everything that was started."""


class Arm(NamedTuple):
    aim: Aim | None


SupervisorRequest = Start | Attach | Own | Signal | KillAll | Arm | None


class ProgramStatus(NamedTuple):
    """Sent after each request, which `answered` counts, and whenever it changes."""

    answered: int = 0
    pid: int = 0
    returncode: int | None = None
    childless: bool = True
    fired: Operation | None = None
    trespass: Operation | None = None
    operations: int = 0  # as of the last request
    was_read: frozenset[str] = frozenset()  # as of the last request
    problem: str | None = None
    scratch: str = ""


def send(channel: socket.socket, message: object) -> None:
    data = pickle.dumps(message)
    channel.sendall(len(data).to_bytes(4) + data)


def receive(channel: socket.socket) -> object:
    size = int.from_bytes(channel.recv(4, socket.MSG_WAITALL))
    return pickle.loads(channel.recv(size, socket.MSG_WAITALL))  # EOFError once it is closed
