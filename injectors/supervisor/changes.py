"""What operations did to a folder, in terms from which any state of it can be built again.

A node is a file, directory or link, whatever its names. Node 0 is the folder itself.
"""

import os
import stat
from typing import NamedTuple

from redproof.injectors.supervisor.operations import Operation

ROOT = 0


class Node(NamedTuple):
    """A node as it was first seen. `data` is a file's bytes, or a link's target."""

    id: int
    mode: int
    modified_ns: int
    data: bytes
    entries: dict[str, int]


class Entry(NamedTuple):
    directory: int
    name: str
    node: int | None


class Names(NamedTuple):
    """Directory entries that are set or removed, all or none."""

    entries: tuple[Entry, ...]


class Write(NamedTuple):
    node: int
    offset: int
    data: bytes
    extends: bool = False

    @property
    def end(self) -> int:
        return self.offset + len(self.data)


class Resize(NamedTuple):
    node: int
    size: int


class Chmod(NamedTuple):
    node: int
    mode: int


class Sync(NamedTuple):
    """Of some bytes of a node, of a whole node, or of everything. With `mode`, of that too."""

    node: int | None
    span: range | None = None
    mode: bool = False


Edit = Write | Resize | Chmod
Change = Node | Names | Edit | Sync


class Record(NamedTuple):
    """`printed` is the size of the program's output when the operation began."""

    operation: Operation
    changes: list[Change]
    printed: int
    failed: bool = False
    thread: int | None = None


def apply(edit: Edit, content: bytearray) -> None:
    if isinstance(edit, Write):
        content.extend(bytes(max(0, edit.offset - len(content))))
        content[edit.offset : edit.end] = edit.data
    elif isinstance(edit, Resize):
        content[edit.size :] = bytes(max(0, edit.size - len(content)))


class Scanner:
    """Numbers the nodes of a folder, and remembers them by inode."""

    def __init__(self) -> None:
        self._ids: dict[tuple[int, int], int] = {}
        self._count = 0

    def known(self, status: os.stat_result | None) -> int | None:
        return self._ids.get(inode(status)) if status else None

    def new(self, status: os.stat_result, data: bytes = b"") -> Node:
        """Even for an inode that is known, since inodes get reused."""
        self._ids[inode(status)] = self._count
        self._count += 1
        return Node(self._count - 1, status.st_mode, status.st_mtime_ns, data, {})

    def scan(self, path: str) -> list[Node]:
        return list(self.by_inode(path).values())

    def by_inode(self, path: str) -> dict[tuple[int, int], Node]:
        """New nodes for what is at and below a path, its own first."""
        found: dict[tuple[int, int], Node] = {}
        waiting: list[tuple[str, dict[str, int]]] = [(path, {})]
        while waiting:
            path, siblings = waiting.pop()
            status = os.lstat(path)
            if inode(status) not in found:
                node = found[inode(status)] = self.new(status, _data(path, status))
                if stat.S_ISDIR(node.mode):
                    waiting += [(f"{path}/{name}", node.entries) for name in os.listdir(path)]
            siblings[os.path.basename(path)] = found[inode(status)].id
        return found


def inode(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def read(path: str, offset: int = 0, size: int = -1) -> bytes:
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(size)


def _data(path: str, status: os.stat_result) -> bytes:
    if stat.S_ISLNK(status.st_mode):
        return os.fsencode(os.readlink(path))
    return read(path) if stat.S_ISREG(status.st_mode) and status.st_size else b""
