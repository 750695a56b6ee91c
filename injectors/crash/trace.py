"""One traced run, read back from its journal."""

import math
import os
import pickle
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from redproof.injectors.crash import folders
from redproof.injectors.crash.tree import Tree, differences, grow
from redproof.injectors.supervisor.changes import Change, Names, Node, Record, Write
from redproof.injectors.supervisor.operations import Aim, Kind, Operation, label

_WORD = 8


class Trace:
    """`changes` are those of all the records in a row; `starts[n]` is where record n's begin."""

    def __init__(self, journal: Path, output: bytes) -> None:
        self.output = output
        self.records: list[Record] = []
        with journal.open("rb") as file:
            self._first: dict[int, Node] = {node.id: node for node in pickle.load(file)}
            try:
                while True:
                    self.records.append(pickle.load(file))
            except (EOFError, pickle.UnpicklingError):  # the end, or a record being written
                pass
        self.changes: list[Change] = []
        self.starts = [0]
        for record in self.records:
            self.changes += record.changes
            self.starts.append(len(self.changes))
        self.nodes = self._first | {new.id: new for new in self.changes if isinstance(new, Node)}

    def names(self) -> frozenset[str]:
        return frozenset(name for r in self.records for name in r.operation.path.split("/"))

    def writers(self) -> int:
        """How many threads, of any process, operated on the folder."""
        return len({record.thread for record in self.records} - {None})

    def printed(self, cut: int) -> int:
        """The size of the output just before record `cut`, or at the end."""
        return self.records[cut].printed if cut < len(self.records) else len(self.output)

    def aims(self, steady_names: frozenset[str]) -> list[Aim]:
        """How to find each operation in another run, whatever the order of its threads."""
        counts: Counter[tuple[Kind, str]] = Counter()
        aims = []
        for record in self.records:
            kind, path = record.operation.kind, label(record.operation.path, steady_names)
            counts[kind, path] += 1
            aims.append(Aim(counts[kind, path], None, frozenset([kind]), path, steady_names))
        return aims

    def describe(self, number: int, operation: Operation | None = None) -> str:
        record = self.records[number]
        writes = [change for change in record.changes if isinstance(change, Write)]
        detail = ""
        if record.operation.kind is Kind.WRITE and writes:
            size = len(writes[0].data)
            detail = f" ({size} byte{'s' * (size != 1)} at {writes[0].offset})"
        return f"#{number + 1} {operation or record.operation}{detail}"

    def changed_paths(self) -> set[str]:
        """Within the folder. That of a moved directory brings those below it."""
        named = {
            path
            for operation in (record.operation for record in self.records)
            if operation.kind not in (Kind.OPEN, Kind.SYNC)
            for path in (operation.path, operation.destination)
            if path and not os.path.isabs(path)
        }
        first, last = (
            {(path, item.version) for path, item in grow(self.nodes, enumerate(changes)).items()}
            for changes in ([], self.changes)
        )
        return named | {path for path, _ in first ^ last}

    def mapped_paths(self) -> list[str]:
        return sorted({record.operation.path for _, record in self._mapped()})

    def unseen(self, folder: str) -> list[str]:
        """The writes between which no point can be put. `folder` is as the run left it."""
        expected = grow(self.nodes, enumerate(self.changes))
        hidden = [
            f"{path} was changed by something that is not a traced system call"
            for path in differences(expected, folders.load(folder))
        ]
        since = self._in_place_since(expected)
        in_place = {
            record.operation.path
            for number, record in self._mapped()
            if _may_tear(record, self.starts[number], since)
        }
        return hidden + [
            f"{path} was changed in place through a memory map, by stores that no kill can part"
            for path in sorted(in_place)
        ]

    def _mapped(self) -> Iterator[tuple[int, Record]]:
        # SQLite's -shm file is an index of its log, which it builds again after a crash.
        paths = {record.operation.path for record in self.records}
        indexes = {f"{path[:-4]}-shm" for path in paths if path.endswith("-wal")}
        return (
            (number, record)
            for number, record in enumerate(self.records)
            if record.operation.kind is Kind.MAPPED_WRITE and record.operation.path not in indexes
        )

    def _in_place_since(self, last: Tree) -> dict[int, int]:
        """For each node, the change from which it has its last path, and so is no draft."""
        named = {
            entry.node: number
            for number, change in enumerate(self.changes)
            if isinstance(change, Names)
            for entry in change.entries
        }
        by_path = {"": 0}
        for path, item in last.items():
            by_path[path] = max(by_path[os.path.dirname(path)], named.get(item.node.id, 0))
        since = {item.node.id: by_path[path] for path, item in last.items()}
        return since | dict.fromkeys(self._first, 0)


def _may_tear(record: Record, number: int, since: dict[int, int]) -> bool:
    writes = [change for change in record.changes if isinstance(change, Write)]
    one_word = writes[0].offset // _WORD == (writes[-1].end - 1) // _WORD
    return number >= since.get(writes[0].node, math.inf) and not one_word


def key(aim: Aim) -> str:
    [kind] = aim.kinds
    return f"{kind}:{aim.path}:{aim.nth}"
