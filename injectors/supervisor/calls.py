"""Work out what a system call is about to do, and to which file."""

import os
import re
import socket
import stat
import sys
from typing import NamedTuple

from redproof.injectors.supervisor.operations import UNNAMED, Kind, Operation
from redproof.injectors.supervisor.syscalls import READS, SYSCALLS, WRITING, By, Syscall
from redproof.injectors.supervisor.tracee import Tracee

_AT_SYMLINK_NOFOLLOW, _AT_SYMLINK_FOLLOW, _RENAME_EXCHANGE = 0x100, 0x400, 2
_RWF_DSYNC, _RWF_SYNC, _RWF_APPEND = 0x2, 0x4, 0x10
_CURRENT_POSITION = 2**64 - 1
_ONLY_IF_NEW = os.O_CREAT | os.O_EXCL
_PAGE = os.sysconf("SC_PAGE_SIZE")
# How /proc spells a file that was made with O_TMPFILE, even after a link has named it.
_TMPFILE = re.compile(r"(?<=/)#\d+ \(deleted\)$")
WHOLE_SYNCS = ("sync", "syncfs")
MAKERS = frozenset({Kind.CREATE, Kind.MKDIR, Kind.SYMLINK})


class PendingCall(NamedTuple):
    """Paths are real and absolute. `handle` reaches the file even if it has lost its name."""

    name: str
    kind: Kind
    path: str
    handle: str
    before: os.stat_result | None
    destination: str | None
    flags: int
    arguments: tuple[int, ...]
    tracee: Tracee

    def operation(self, folder: str) -> Operation | None:
        """The call as it bears on a folder, or None if it does not."""
        if self.name == "syncfs" and self.before and self.before.st_dev != os.stat(folder).st_dev:
            return None
        if self.name in WHOLE_SYNCS:
            return Operation(Kind.SYNC, ".")
        source, unnamed = _TMPFILE.subn(UNNAMED, self.path)
        path = within(folder, source)
        if self.destination is None:
            removed = self.before is not None and self.before.st_nlink == 0 and not unnamed
            return None if path is None or removed else Operation(self.kind, path)
        destination = within(folder, self.destination)
        if path is None and destination is None:
            return None
        return Operation(self.kind, path or source, destination or self.destination)

    def placement(self) -> tuple[int, bool, bool]:
        """For a write that has yet to run: where it will land, whether it syncs its data, and
        whether the file's mode too."""
        assert self.before
        syscall = SYSCALLS[self.name]
        position, mode = self.tracee.position_and_flags(self.arguments[syscall.target])
        offset = _CURRENT_POSITION if syscall.offset is None else self.arguments[syscall.offset]
        if self.name in ("splice", "copy_file_range"):
            offset = self.tracee.integer(offset) if offset else _CURRENT_POSITION
        if mode & os.O_APPEND or self.flags & _RWF_APPEND:
            offset = self.before.st_size
        synced = mode & os.O_DSYNC or self.flags & (_RWF_DSYNC | _RWF_SYNC)
        wholly = mode & os.O_SYNC == os.O_SYNC or self.flags & _RWF_SYNC
        return position if offset == _CURRENT_POSITION else offset, bool(synced), bool(wholly)

    def may_store(self) -> bool:
        """For a shared map: whether the program can change the file through it."""
        _, mode = self.tracee.position_and_flags(self.arguments[SYSCALLS[self.name].target])
        return bool(mode & os.O_RDWR)

    def synced_spans(self) -> list[range]:
        """For msync: the bytes of its file that it saves, which are whole pages."""
        address, size = self.arguments[:2]
        maps = self.tracee.mapped(address, -(-size // _PAGE) * _PAGE)
        return [span for path, span in maps if path == self.path]


def within(folder: str, path: str) -> str | None:
    if path == folder:
        return "."
    return path[len(folder) + 1 :] if path.startswith(f"{folder}/") else None


def status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def decode(tracee: Tracee, name: str, arguments: tuple[int, ...]) -> PendingCall | None:
    """None for a call that can change no file: one on a pipe, or one that is sure to fail."""
    if name in READS:
        return None
    syscall = SYSCALLS[name]
    flags = 0 if syscall.flags is None else arguments[syscall.flags]
    if name == "openat2":
        flags = tracee.integer(flags)
    elif name == "creat":
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    if syscall.kind is Kind.OPEN and not flags & WRITING:
        return None
    destination = None
    if syscall.by is By.DESCRIPTOR:
        handle = tracee.descriptor(arguments[syscall.target])
        path = os.readlink(handle)
        before = os.stat(handle) if path.startswith("/") else None
    else:
        follow = _follows(syscall, flags)
        path = handle = _path(tracee, syscall.by, arguments[syscall.target :], follow)
        before = status(path)
        if syscall.destination is not None:
            destination = _path(tracee, syscall.by, arguments[syscall.destination :], False)
    kind = _kind(syscall, flags, before)
    if syscall.kind is Kind.OPEN and flags & os.O_TMPFILE == os.O_TMPFILE:
        kind, path, before = Kind.CREATE, f"{path}/{UNNAMED}", None
    elif name == "msync" and _TMPFILE.search(path):
        kind = Kind.SYNC
    if kind is None or (kind in MAKERS and not os.path.isdir(os.path.dirname(path))):
        return None
    return PendingCall(name, kind, path, handle, before, destination, flags, arguments, tracee)


def looked_at(tracee: Tracee, name: str, arguments: tuple[int, ...]) -> list[str]:
    """The path that a call opens or asks about, and where that leads. A listing ends in a slash."""
    syscall = READS.get(name) or SYSCALLS[name]
    if syscall.kind is not Kind.OPEN:
        return []
    if syscall.by is By.DESCRIPTOR:
        return [os.readlink(tracee.descriptor(arguments[0])) + "/"]
    path = _path(tracee, syscall.by, arguments, False)
    return [path, os.path.realpath(path)] if os.path.islink(path) else [path]


def _follows(syscall: Syscall, flags: int) -> bool:
    if syscall.kind is Kind.OPEN:
        return not flags & os.O_NOFOLLOW and flags & _ONLY_IF_NEW != _ONLY_IF_NEW
    if syscall.kind is Kind.LINK:
        return bool(flags & _AT_SYMLINK_FOLLOW)
    return syscall.follows and not flags & _AT_SYMLINK_NOFOLLOW


def _path(tracee: Tracee, by: By, arguments: tuple[int, ...], follow: bool) -> str:
    first, second = arguments[:2]
    if by is By.PATH:
        return tracee.resolve(tracee.text(first), follow=follow)
    if by is By.PATH_AT:
        return tracee.resolve(tracee.text(second), first, follow=follow)
    if by is By.ADDRESS:
        return next((path for path, _ in tracee.mapped(first, second)), "")
    if by is By.EVERYTHING:
        return "/"
    is_unix = int.from_bytes(tracee.memory(first, 2), sys.byteorder) == socket.AF_UNIX
    path = tracee.text(first + 2, max(0, second % 256 - 2)) if is_unix else ""
    return path and tracee.resolve(path)


def _kind(syscall: Syscall, flags: int, before: os.stat_result | None) -> Kind | None:
    kind = syscall.kind
    if before is None:
        if kind is Kind.OPEN and flags & os.O_CREAT:
            return Kind.CREATE
        # A link can give a name to a file that has none.
        return kind if kind in MAKERS or kind is Kind.LINK else None
    regular = stat.S_ISREG(before.st_mode)
    if kind is Kind.OPEN:
        if not regular or flags & _ONLY_IF_NEW == _ONLY_IF_NEW:
            return None
        return Kind.TRUNCATE if flags & os.O_TRUNC else Kind.OPEN
    if kind in MAKERS or (kind in (Kind.WRITE, Kind.MAPPED_WRITE) and not regular):
        return None
    return Kind.EXCHANGE if kind is Kind.RENAME and flags & _RENAME_EXCHANGE else kind
