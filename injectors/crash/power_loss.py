"""Which changes a power loss may undo.

A file's data is safe once those sectors of it are synced, its mode once it is synced in full, and a
name once its directory is. Anything else may be lost in any order, except that changes to one name
reach the disk in order, a rename is atomic, and so is overwriting part of one sector. Of all such
losses, `losses` picks the telling ones.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from redproof.injectors.supervisor.changes import Change, Chmod, Edit, Names, Resize, Sync, Write

SECTOR = 512
WINDOW = 8  # how many of the latest names, files and writes are each lost alone


class Loss(NamedTuple):
    """Changes by number. `text` has `{}` for the operation that made the change `about`."""

    key: str
    text: str
    lost: frozenset[int]
    about: int | None = None
    torn: Write | None = None  # what is left of `about`
    saved: tuple[
        tuple[int, range], ...
    ] = ()  # the bytes of writes that stay, though those are lost


class Unsynced:
    """The changes that are not yet safe, as a trace is played one change at a time."""

    def __init__(self) -> None:
        self.names: dict[int, Names] = {}
        self.edits: dict[int, Edit] = {}
        self.overflowed = False
        self._saved: dict[int, set[range]] = {}  # of the writes that are synced in part
        self._needs: dict[int, set[int]] = {}
        self._last_on_entry: dict[tuple[int, str], int] = {}
        self._named_by: dict[int, tuple[int, int]] = {}  # node: a change, and the directory

    def play(self, number: int, change: Change) -> None:
        if isinstance(change, Names):
            self._name(number, change)
        elif isinstance(change, Edit):
            self.edits[number] = change
        elif isinstance(change, Sync):
            self._sync(change)

    def losses(self) -> Iterator[Loss]:
        saved = [(n, span) for n in self.edits for span in self._saved.get(n, ())]
        for loss in self._losses():
            hit = loss.lost | {loss.about}
            yield loss._replace(saved=tuple(each for each in saved if each[0] in hit))

    def _losses(self) -> Iterator[Loss]:
        names, edits = frozenset(self.names), frozenset(self.edits)
        if not names and not edits:
            return
        self.overflowed |= max(len(names), len(edits)) > WINDOW
        for number in list(self.names)[-WINDOW:]:
            yield Loss("undo", "undoing {}", self._with_dependents(number), number)
        files: dict[int, list[int]] = {}
        for number, edit in self.edits.items():
            files[edit.node] = [*files.pop(edit.node, []), number]
        for numbers in list(files.values())[-WINDOW:]:
            yield Loss("drop", "losing its data from {} on", frozenset(numbers), numbers[0])
        for number in list(self.edits)[-WINDOW:]:
            later = [other for other in files[self.edits[number].node] if other > number]
            yield from self._partial(number, later)
        modes = frozenset(number for number in edits if isinstance(self.edits[number], Chmod))
        if modes:
            yield Loss("modes", "undoing all unsynced modes", modes)
        yield Loss("data", "losing all unsynced data", edits)
        yield Loss("names", "undoing all unsynced names", names)
        yield Loss("all", "losing all that was not synced", names | edits)
        latest = max(names | edits)
        lost = (names | edits) - self._to_show(latest)
        yield Loss("keep", "losing all that was not synced but the file of {}", lost, latest)

    def _partial(self, number: int, later: list[int]) -> Iterator[Loss]:
        edit = self.edits[number]
        yield Loss("drop", "losing its data from {} on", frozenset([number, *later]), number)
        if not isinstance(edit, Write):
            return
        if later and not any(_share_a_sector(edit, self.edits[other]) for other in later):
            yield Loss("skip", "losing only {}", frozenset([number]), number)
        middle = edit.offset + len(edit.data) // 2
        boundary = max(middle - middle % SECTOR, edit.offset - edit.offset % SECTOR + SECTOR)
        tear = middle if edit.extends else boundary
        if edit.offset < tear < edit.end:
            torn = edit._replace(data=edit.data[: tear - edit.offset])
            yield Loss("tear", "tearing {}", frozenset(later), number, torn)

    def _name(self, number: int, change: Names) -> None:
        keys = [(entry.directory, entry.name) for entry in change.entries]
        needs = {self._last_on_entry[key] for key in keys if key in self._last_on_entry}
        if len({entry.directory for entry in change.entries}) > 1:
            # A file that moves into a new directory cannot vanish with it.
            needs |= self._path_to(change.entries[-1].directory)
        self._needs[number] = needs
        self._last_on_entry.update(dict.fromkeys(keys, number))
        for entry in change.entries:
            if entry.node is not None:
                self._named_by[entry.node] = number, entry.directory
        self.names[number] = change

    def _sync(self, sync: Sync) -> None:
        safe = self._with_needs(
            number
            for number, change in self.names.items()
            if any(sync.node in (None, entry.directory) for entry in change.entries)
        )
        self.names = {number: names for number, names in self.names.items() if number not in safe}
        self.edits = {n: edit for n, edit in self.edits.items() if not self._save(sync, n, edit)}

    def _save(self, sync: Sync, number: int, edit: Edit) -> bool:
        """Say whether a sync saves all of an edit. If only a part, remember which."""
        if sync.node not in (None, edit.node):
            return False
        if sync.span is None or not isinstance(edit, Write):
            return sync.mode or not isinstance(edit, Chmod)
        sectors = _sectors(sync.span.start, sync.span.stop)
        part = range(max(edit.offset, sectors.start * SECTOR), min(edit.end, sectors.stop * SECTOR))
        if part:
            self._saved.setdefault(number, set()).add(part)
        return len(part) == len(edit.data)

    def _path_to(self, node: int) -> set[int]:
        """The changes that gave their names to a node and to the directories above it."""
        found: set[int] = set()
        while node in self._named_by and self._named_by[node][0] not in found:
            number, node = self._named_by[node]
            found.add(number)
        return found

    def _to_show(self, number: int) -> set[int]:
        """All that must be kept for a change to be visible, with its file whole."""
        if number in self.edits:
            nodes = {self.edits[number].node}
        else:
            entries = self.names[number].entries
            nodes = {entry.directory if entry.node is None else entry.node for entry in entries}
        names = self._with_needs({number}.union(*map(self._path_to, nodes)))
        return names | {other for other, edit in self.edits.items() if edit.node in nodes}

    def _with_needs(self, numbers: Iterable[int]) -> set[int]:
        found = set(numbers)
        for number in reversed(self.names):
            if number in found:
                found |= self._needs[number]
        return found

    def _with_dependents(self, number: int) -> frozenset[int]:
        found = {number}
        for other in self.names:
            if self._needs[other] & found:
                found.add(other)
        return frozenset(found)


def _share_a_sector(write: Write, later: Edit) -> bool:
    if isinstance(later, Write):
        return _overlap(_sectors(write.offset, write.end), _sectors(later.offset, later.end))
    return isinstance(later, Resize)


def _sectors(start: int, end: int) -> range:
    return range(start // SECTOR, -(-end // SECTOR))


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop
