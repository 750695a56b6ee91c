"""One traced run, read back from its journal."""

import pickle
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from redproof.injectors.crash import folders
from redproof.injectors.crash.tree import differences, grow
from redproof.injectors.keeper.changes import Change, Node, Record, Write
from redproof.injectors.keeper.operations import Aim, Kind, Operation, label

_WORD = 8


class Recording:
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

    def mapped_paths(self) -> list[str]:
        return sorted({record.operation.path for record in self._mapped()})

    def unseen(self, folder: str) -> list[str]:
        """The writes between which no point can be put. `folder` is as the run left it."""
        expected = grow(self.nodes, enumerate(self.changes))
        hidden = [
            f"{path} was changed by something that is not a traced system call"
            for path in differences(expected, folders.load(folder))
        ]
        in_place = {record.operation.path for record in self._mapped() if self._may_tear(record)}
        return hidden + [
            f"{path} was changed in place through a memory map, by stores that no kill can part"
            for path in sorted(in_place)
        ]

    def _mapped(self) -> Iterator[Record]:
        # SQLite's -shm file is an index of its log, which it builds again after a crash.
        return (
            record
            for record in self.records
            if record.operation.kind is Kind.MAPPED_WRITE
            and not record.operation.path.endswith("-shm")
        )

    def _may_tear(self, record: Record) -> bool:
        writes = [change for change in record.changes if isinstance(change, Write)]
        one_word = writes[0].offset // _WORD == (writes[-1].end - 1) // _WORD
        return writes[0].node in self._first and not one_word


def key(aim: Aim) -> str:
    [kind] = aim.kinds
    return f"{kind}:{aim.path}:{aim.nth}"
