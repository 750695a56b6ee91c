"""What is unsynced outside the folder. A file or a directory may be made there, and moved in."""

import hashlib
import os
from collections.abc import Iterator

from redproof.injectors.supervisor.calls import MAKERS, PendingCall, status
from redproof.injectors.supervisor.changes import (
    Change,
    Chmod,
    Entry,
    Names,
    Node,
    Write,
    inode,
    read,
)
from redproof.injectors.supervisor.operations import Kind

Inode = tuple[int, int]


class Elsewhere:
    def __init__(self) -> None:
        self._written: set[Inode] = set()
        self._mapped: dict[Inode, bytes | None] = {}  # the digest of its bytes, when last synced
        self._modes: dict[Inode, int] = {}  # as last synced
        self._names: dict[Inode, set[str]] = {}

    def see(self, call: PendingCall) -> None:
        """A call that is about to run."""
        if call.kind in MAKERS or call.destination:
            directory, name = os.path.split(call.destination or call.path)
            if holder := status(directory):
                self._names.setdefault(inode(holder), set()).add(name)
        elif call.before:
            key = inode(call.before)
            if call.kind is Kind.SYNC:
                self._sync(call, key, call.before.st_size)
            elif call.kind is Kind.CHMOD:
                self._modes.setdefault(key, call.before.st_mode)
            elif call.kind is Kind.MAPPED_WRITE and call.may_store():
                self._mapped.setdefault(key, None)
            elif call.kind is Kind.WRITE and key not in self._written and not call.placement()[1]:
                self._written.add(key)
            elif call.kind is Kind.REMOVE and call.before.st_nlink == 1:
                self._modes.pop(key, None)  # its inode will be another file's

    def sync_all(self) -> None:
        for unsynced in (self._written, self._mapped, self._modes, self._names):
            unsynced.clear()

    def arrival(self, node: Node, key: Inode) -> Iterator[Change]:
        """The node as it is safe, and then the changes that make it what it is."""
        stored = key in self._mapped and self._mapped[key] != _digest(node.data)
        data = b"" if stored or key in self._written else node.data
        entries = {n: child for n, child in node.entries.items() if n in self._names.get(key, ())}
        safe = {name: child for name, child in node.entries.items() if name not in entries}
        mode = self._modes.get(key, node.mode)
        yield node._replace(data=data, entries=safe, mode=mode)
        if data != node.data:
            yield Write(node.id, 0, node.data, extends=True)
        if mode != node.mode:
            yield Chmod(node.id, node.mode)
        yield from (Names((Entry(node.id, name, entries[name]),)) for name in sorted(entries))

    def _sync(self, call: PendingCall, key: Inode, size: int) -> None:
        if call.name == "fsync":
            self._modes.pop(key, None)
        if call.name != "msync" or any(0 in s and s.stop >= size for s in call.synced_spans()):
            self._written.discard(key)
            self._names.pop(key, None)
            if key in self._mapped:
                self._mapped[key] = _digest(read(call.handle))


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
