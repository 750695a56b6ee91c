"""The states in which a kill or a power loss could have left the folder of a recorded run."""

import hashlib
import os
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from redproof.injectors.crash.folders import Layout
from redproof.injectors.crash.power_loss import Loss, Unsynced
from redproof.injectors.crash.trace import Trace, key
from redproof.injectors.crash.tree import Tree, grow
from redproof.injectors.supervisor.changes import Change, Write
from redproof.injectors.supervisor.operations import Kind
from redproof.reports.sweep import Point

_NOTHING = Loss("", "", frozenset())
_TORN = -1  # in place of the number of a torn write, which differs from the whole one


@dataclass(frozen=True)
class State(Point):
    """The folder after the run's first `operations`, less whatever a power loss took."""

    operations: int
    _trace: Trace = field(repr=False, compare=False)
    _cut: int = field(repr=False)
    _loss: Loss = field(repr=False)

    @property
    def output(self) -> str:
        """What the program had printed by then."""
        return self._trace.output[: self._trace.printed(self._cut)].decode(errors="replace")

    def build(self, folder: str | os.PathLike[str]) -> Path:
        """Lay the state out in a folder that is empty or missing."""
        path = Path(folder)
        path.mkdir(parents=True, exist_ok=True)
        if any(path.iterdir()):
            raise FileExistsError(f"{path} is not empty")
        Layout(str(path.resolve())).set(tree_of(self))
        return path


@dataclass(frozen=True)
class States:
    kills: list[State]
    power_losses: list[State]
    bounded: bool  # more was unsynced at some moment than is lost piece by piece


def tree_of(state: State) -> Tree:
    return _tree(state._trace, state._cut, state._loss)


def killed_at(trace: Trace, cut: int, point: Point) -> State:
    done = sum(r.operation.kind is not Kind.MAPPED_WRITE for r in trace.records[:cut])
    return State(point.key, point.where, done, trace, cut, _NOTHING)


def states(
    trace: Trace,
    steady_names: frozenset[str],
    *,
    power_loss: bool,
    told: Callable[[int], int],
) -> States:
    """`told(cut)` grows with what the program may have acknowledged. Of equal folders, the one
    after it told most stands for all, since it owes most."""
    keys = [*map(key, trace.aims(steady_names)), "end"]
    kills: dict[bytes, State] = {}
    losses: dict[bytes, State] = {}
    unsynced = Unsynced()
    done = 0

    def consider(cut: int, loss: Loss, found: dict[bytes, State]) -> None:
        digest = _digest(_tree(trace, cut, loss), loss)
        equals = [known[digest] for known in (kills, losses) if digest in known]
        if any(told(equal._cut) >= told(cut) for equal in equals):
            return
        moment = "at the end" if keys[cut] == "end" else f"before {trace.describe(cut)}"
        name, where = f"kill:{keys[cut]}", f"killed {moment}"
        if loss is not _NOTHING:
            name, where = f"power:{keys[cut]}:{loss.key}", f"power lost {moment}, {loss.text}"
        if loss.about is not None:
            record = bisect_right(trace.starts, loss.about) - 1
            part = loss.about - trace.starts[record]
            name += f":{keys[record]}" + f".{part}" * (part > 0)
            where = f"power lost {moment}, {loss.text.format(trace.describe(record))}"
        found[digest] = State(name, where, done, trace, cut, loss)

    for cut in range(len(keys)):
        consider(cut, _NOTHING, kills)
        if power_loss:
            distinct: dict[object, Loss] = {}
            for loss in unsynced.losses():
                distinct.setdefault((loss.lost, loss.torn), loss)
            for loss in distinct.values():
                consider(cut, loss, losses)
        if cut < len(trace.records):
            done += trace.records[cut].operation.kind is not Kind.MAPPED_WRITE
            for number in range(trace.starts[cut], trace.starts[cut + 1]):
                unsynced.play(number, trace.changes[number])
    in_order = [sorted(found.values(), key=lambda state: state._cut) for found in (kills, losses)]
    return States(in_order[0], in_order[1], unsynced.overflowed)


def _tree(trace: Trace, cut: int, loss: Loss) -> Tree:
    return grow(trace.nodes, _kept(trace.changes[: trace.starts[cut]], loss))


def _kept(changes: list[Change], loss: Loss) -> Iterator[tuple[object, Change]]:
    saved: dict[int, list[range]] = {}
    for number, span in loss.saved:
        saved.setdefault(number, []).append(span)
    for number, change in enumerate(changes):
        if loss.torn and number == loss.about:
            yield _TORN, loss.torn
        elif number not in loss.lost:
            yield number, change
        for span in saved.get(number, ()):
            assert isinstance(change, Write)
            data = change.data[span.start - change.offset : span.stop - change.offset]
            yield (number, span), change._replace(offset=span.start, data=data)


def _digest(tree: Tree, loss: Loss) -> bytes:
    versions = [(path, item.version) for path, item in tree.items()]
    visibly_torn = any(_TORN in item.edits for item in tree.values())
    return hashlib.sha256(ascii((versions, visibly_torn and loss.about)).encode()).digest()
