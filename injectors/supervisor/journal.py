"""Write down what each operation changed, by looking at the folder just after it."""

import contextlib
import os
import pickle
import stat
from collections.abc import Callable

from redproof.injectors.supervisor.calls import MAKERS, WHOLE_SYNCS, PendingCall, status, within
from redproof.injectors.supervisor.changes import (
    Change,
    Chmod,
    Edit,
    Entry,
    Names,
    Record,
    Resize,
    Scanner,
    Sync,
    Write,
    read,
)
from redproof.injectors.supervisor.elsewhere import Elsewhere
from redproof.injectors.supervisor.maps import MappedFile
from redproof.injectors.supervisor.operations import Kind, Operation

_NAMING = MAKERS | {Kind.RENAME, Kind.EXCHANGE, Kind.LINK, Kind.REMOVE}
_FALLOC_FL_KEEP_SIZE = 1


class JournalWriter:
    """The journal is a series of pickles: the folder's nodes, then a `Record` at a time."""

    def __init__(self, folder: str, journal: str, log: str) -> None:
        self._folder = folder
        self._log = log
        self._scanner = Scanner()
        self._maps: dict[int, MappedFile] = {}
        self._unnamed: dict[str, int] = {}  # the files made with O_TMPFILE, as /proc spells them
        self.elsewhere = Elsewhere()
        self._journal = open(journal, "wb")  # noqa: SIM115
        self._append(self._scanner.scan(folder))

    def close(self) -> None:
        self._journal.close()
        for mapped in self._maps.values():
            mapped.close()

    def watch_map(self, call: PendingCall, operation: Operation) -> None:
        node = self._scanner.known(call.before)
        if node is not None and node not in self._maps and call.may_store():
            self._maps[node] = MappedFile(node, operation.path, call.handle)

    def catch_up(self) -> None:
        for mapped in self._maps.values():
            if stores := mapped.stores():
                operation = Operation(Kind.MAPPED_WRITE, mapped.path)
                self._append(Record(operation, [*stores], os.path.getsize(self._log)))

    def begin(self, call: PendingCall, operation: Operation) -> Callable[[int], None]:
        """Call this before an operation runs, and what it returns with the operation's result."""
        self.catch_up()
        printed = os.path.getsize(self._log)
        placement = call.placement() if call.kind is Kind.WRITE else (0, False, False)

        def finish(result: int) -> None:
            changes: list[Change] = []
            # What cannot be read is missing from the journal, and is reported as unseen.
            with contextlib.suppress(OSError):
                if result >= 0:
                    changes = self._changes(call, result, placement)
            for change in changes:
                if isinstance(change, Edit) and change.node in self._maps:
                    self._maps[change.node].edited(change)
            self._append(Record(operation, changes, printed, result < 0, call.tracee.tid))

        return finish

    def _changes(
        self, call: PendingCall, result: int, placement: tuple[int, bool, bool]
    ) -> list[Change]:
        if call.kind is Kind.CREATE and call.flags & os.O_TMPFILE == os.O_TMPFILE:
            handle = call.tracee.descriptor(result)
            made = self._scanner.new(os.stat(handle))
            self._unnamed[os.readlink(handle)] = made.id
            return [made]
        if call.kind in _NAMING:
            return self._naming(call)
        if call.name in WHOLE_SYNCS:
            self.elsewhere.sync_all()
            return [Sync(None, mode=True)]
        node = self._unnamed.get(call.path, self._scanner.known(call.before))
        if call.name == "msync":  # of a map that cannot be written, it saves nothing
            return [Sync(node, span) for span in call.synced_spans() if node in self._maps]
        if node is None or call.before is None:
            return []
        if call.kind is Kind.SYNC:
            return [Sync(node, mode=call.name == "fsync")]
        if call.kind is Kind.WRITE and result:
            offset, synced, wholly = placement
            data = read(call.handle, offset, result)
            write = Write(node, offset, data, offset + result > call.before.st_size)
            return [write, Sync(node, range(offset, write.end), wholly)] if synced else [write]
        after = os.stat(call.handle, follow_symlinks=not stat.S_ISLNK(call.before.st_mode))
        changes: list[Change] = []
        if after.st_mode != call.before.st_mode:
            changes.append(Chmod(node, after.st_mode))
        # Even to the same size: after a power loss, the size before it may be another.
        if call.kind is Kind.TRUNCATE or after.st_size != call.before.st_size:
            changes.append(Resize(node, after.st_size))
        if call.kind is Kind.ALLOCATE and call.flags & ~_FALLOC_FL_KEEP_SIZE:
            changes.append(Write(node, 0, read(call.handle)))
        return changes

    def _naming(self, call: PendingCall) -> list[Change]:
        paths = [call.path] if call.destination is None else [call.path, call.destination]
        inside = [path for path in paths if within(self._folder, path) not in (None, ".")]
        unknown = call.before is None and call.path not in self._unnamed
        arrives = call.kind in MAKERS or len(inside) < len(paths) or unknown
        changes: list[Change] = []
        entries = []
        for path in inside:
            directory = self._scanner.known(status(os.path.dirname(path)))
            if directory is None or (call.kind is Kind.LINK and path == call.path):
                continue
            now = status(path)
            if now and (arrives or self._scanner.known(now) is None):
                changes += self._arrival(path, made=call.kind in MAKERS)
            entries.append(Entry(directory, os.path.basename(path), self._scanner.known(now)))
        return changes + [Names(tuple(entries))] * bool(entries)

    def _arrival(self, path: str, *, made: bool) -> list[Change]:
        if made:
            return [*self._scanner.scan(path)]
        nodes = self._scanner.by_inode(path).items()
        return [change for key, node in nodes for change in self.elsewhere.arrival(node, key)]

    def _append(self, item: object) -> None:
        pickle.dump(item, self._journal)
        self._journal.flush()
