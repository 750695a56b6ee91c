"""Read a folder into memory, and lay a tree out on disk."""

import os
import stat
from collections import Counter
from pathlib import Path

from redproof.injectors.crash.tree import Item, Tree, grow
from redproof.injectors.supervisor.calls import within
from redproof.injectors.supervisor.changes import Node, Scanner
from redproof.reports.exits import UsageError

LARGEST_BYTES = 1 << 30
MOST_FILES = 100_000


def load(folder: str) -> Tree:
    return grow({node.id: node for node in Scanner().scan(folder)})


def load_whole(folder: str) -> Tree:
    """One of the user's, which may be too large or unreadable."""
    try:
        _refuse_if_huge(folder)
        return load(folder)
    except OSError as error:
        raise UsageError(f"cannot copy {folder}: {error}") from None


def links(folder: str) -> list[str]:
    walk = os.walk(folder)
    paths = (f"{parent}/{name}" for parent, inner, files in walk for name in (*inner, *files))
    return list(filter(os.path.islink, paths))


def load_for_copy(folder: str, copy: str) -> Tree:
    """The folder, with links that mean the same in the copy: none leads back into the folder."""
    tree = load_whole(folder)
    for path, item in tree.items():
        if stat.S_ISLNK(item.mode):
            target = _retarget(os.fsdecode(item.node.data), path, folder, copy)
            tree[path] = item._replace(node=item.node._replace(data=os.fsencode(target)))
    return tree


def reach(folder: str) -> tuple[str, ...]:
    """The folder, and each place outside it to which its links lead, directly or not."""
    places, count = [folder], 0
    for place in places:
        for parent, directories, files in os.walk(place):
            count += len(directories) + len(files)
            if count > MOST_FILES:
                raise UsageError(
                    f"a link in {folder} leads to {place}, and so to over {MOST_FILES:,} files, "
                    "too many to protect: sweep a folder that holds only the program's data"
                )
            paths = (os.path.join(parent, name) for name in (*directories, *files))
            for target in map(os.path.realpath, filter(os.path.islink, paths)):
                if not any(Path(target).is_relative_to(known) for known in places):
                    places.append(target)
    return tuple(places)


def _retarget(target: str, link: str, folder: str, copy: str) -> str:
    relative = os.path.normpath(os.path.join(os.path.dirname(link), target))
    if not os.path.isabs(relative) and relative.split("/")[0] != "..":
        return target
    absolute = os.path.normpath(os.path.join(folder, relative))
    inside = within(folder, absolute) or within(folder, os.path.realpath(absolute))
    return absolute if inside is None else os.path.join(copy, inside)


def _refuse_if_huge(folder: str) -> None:
    size = count = 0
    for parent, directories, files in os.walk(folder):
        count += len(directories) + len(files)
        size += sum(os.lstat(f"{parent}/{name}").st_size for name in files)
        if size > LARGEST_BYTES or count > MOST_FILES:
            raise UsageError(
                f"{folder} holds over {LARGEST_BYTES:,} bytes or {MOST_FILES:,} files, too much "
                "to copy for every point: sweep a folder that holds only the program's data"
            )


class Layout:
    """A folder that is set to one tree after another. Files that are already right are kept."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._laid: dict[str, tuple[Node, tuple[int, ...]]] = {}

    def set(self, tree: Tree) -> None:
        names = Counter(item.node.id for item in tree.values())
        self._laid = {
            path: laid
            for path, laid in self._laid.items()
            if path in tree
            and laid[0] is tree[path].node
            and not tree[path].edits
            and names[laid[0].id] == 1
        }
        kept = self._prune(tree)
        first_names: dict[int, str] = {}
        for path, item in tree.items():
            if path in kept:
                continue
            full = self._full(path)
            if (first := first_names.setdefault(item.node.id, full)) != full:
                os.link(first, full, follow_symlinks=False)
                continue
            _make(full, item)
            if stat.S_ISREG(item.mode) and not item.edits and names[item.node.id] == 1:
                self._laid[path] = item.node, _stamp(os.lstat(full))
        for path, item in reversed(tree.items()):
            if stat.S_ISDIR(item.mode):
                _finish(self._full(path), item)

    def _prune(self, tree: Tree) -> frozenset[str]:
        """Remove all that is not as the tree has it, and return the paths that are."""
        kept: list[str] = []
        emptied: list[str] = []
        waiting = ["."] if os.path.lexists(self._folder) else []
        while waiting:
            path = waiting.pop()
            full = self._full(path)
            status = os.lstat(full)
            if stat.S_ISDIR(status.st_mode):
                os.chmod(full, 0o700)
                waiting += [os.path.normpath(f"{path}/{name}") for name in os.listdir(full)]
                wanted = path in tree and stat.S_ISDIR(tree[path].mode)
                (kept if wanted else emptied).append(path)
            elif path in self._laid and self._laid[path][1] == _stamp(status):
                kept.append(path)
            else:
                os.unlink(full)
        for path in reversed(emptied):
            os.rmdir(self._full(path))
        return frozenset(kept)

    def _full(self, path: str) -> str:
        return os.path.normpath(f"{self._folder}/{path}")


def _make(path: str, item: Item) -> None:
    if stat.S_ISDIR(item.mode):
        os.mkdir(path, 0o700)
    elif stat.S_ISLNK(item.mode):
        os.symlink(item.node.data, path)
    elif stat.S_ISREG(item.mode):
        with open(path, "xb") as file:
            file.write(item.content())
        _finish(path, item)
    elif stat.S_ISFIFO(item.mode) or stat.S_ISSOCK(item.mode):
        os.mknod(path, item.mode)


def _finish(path: str, item: Item) -> None:
    os.chmod(path, stat.S_IMODE(item.mode))
    if not item.edits:
        os.utime(path, ns=(item.node.modified_ns, item.node.modified_ns))


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    times = status.st_mtime_ns, status.st_ctime_ns
    return status.st_ino, status.st_mode, status.st_nlink, status.st_size, *times
