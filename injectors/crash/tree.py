"""A folder in memory: nodes, with changes applied to them."""

import stat
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from redproof.injectors.supervisor.changes import ROOT, Change, Chmod, Edit, Names, Node, apply


class Item(NamedTuple):
    """What stands at one path. `edits` are numbered, so that versions compare cheaply."""

    node: Node
    edits: dict[object, Edit]

    @property
    def version(self) -> tuple[object, ...]:
        return self.node.id, *self.edits

    @property
    def mode(self) -> int:
        modes = [edit.mode for edit in self.edits.values() if isinstance(edit, Chmod)]
        return modes[-1] if modes else self.node.mode

    def content(self) -> bytearray:
        content = bytearray(self.node.data)
        for edit in self.edits.values():
            apply(edit, content)
        return content


Tree = dict[str, Item]  # by relative path, parents first; the folder itself is "."


def grow(nodes: dict[int, Node], changes: Iterable[tuple[object, Change]] = ()) -> Tree:
    edits: dict[int, dict[object, Edit]] = defaultdict(dict)
    renamed: dict[int, dict[str, int | None]] = defaultdict(dict)
    for number, change in changes:
        if isinstance(change, Names):
            for entry in change.entries:
                renamed[entry.directory][entry.name] = entry.node
        elif isinstance(change, Edit):
            edits[change.node][number] = change
    tree: Tree = {}
    directories = set()
    waiting = [(".", ROOT)]
    while waiting:
        path, node = waiting.pop()
        if node in directories:
            continue
        tree[path] = Item(nodes[node], edits[node])
        if stat.S_ISDIR(nodes[node].mode):
            directories.add(node)
            prefix = "" if node == ROOT else f"{path}/"
            entries = sorted({**nodes[node].entries, **renamed[node]}.items())
            waiting += [(prefix + name, child) for name, child in entries if child is not None]
    return tree


def differences(one: Tree, other: Tree) -> list[str]:
    """The paths at which two trees differ in type or content."""

    def essence(item: Item | None) -> object:
        return item and (stat.S_IFMT(item.mode), item.content())

    paths = sorted(one.keys() | other.keys())
    return [path for path in paths if essence(one.get(path)) != essence(other.get(path))]
