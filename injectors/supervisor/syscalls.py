"""The system calls that change a folder or name a peer, and the filters that stop at them."""

import errno
import os
import struct
from enum import Enum, auto
from typing import NamedTuple

from redproof.injectors.supervisor.linux import Machine
from redproof.injectors.supervisor.operations import Kind


class By(Enum):
    """How a call names what it acts on."""

    DESCRIPTOR = auto()
    PATH = auto()
    PATH_AT = auto()  # a directory's descriptor, then a path
    ADDRESS = auto()  # inside a memory map
    SOCKET_ADDRESS = auto()
    EVERYTHING = auto()


class Syscall(NamedTuple):
    """Apart from `numbers`, each integer is the position of an argument."""

    numbers: tuple[int, int | None]  # on x86_64 and aarch64
    kind: Kind
    by: By
    target: int = 0
    destination: int | None = None
    flags: int | None = None
    offset: int | None = None
    follows: bool = False  # a symbolic link at the end of the path


_FD, _PATH, _AT = By.DESCRIPTOR, By.PATH, By.PATH_AT

SYSCALLS = {
    "open": Syscall((2, None), Kind.OPEN, _PATH, flags=1, follows=True),
    "creat": Syscall((85, None), Kind.OPEN, _PATH, follows=True),
    "openat": Syscall((257, 56), Kind.OPEN, _AT, flags=2, follows=True),
    "openat2": Syscall((437, 437), Kind.OPEN, _AT, flags=2, follows=True),
    "mknod": Syscall((133, None), Kind.CREATE, _PATH),
    "mknodat": Syscall((259, 33), Kind.CREATE, _AT),
    "bind": Syscall((49, 200), Kind.CREATE, By.SOCKET_ADDRESS, 1),
    "write": Syscall((1, 64), Kind.WRITE, _FD),
    "writev": Syscall((20, 66), Kind.WRITE, _FD),
    "pwrite64": Syscall((18, 68), Kind.WRITE, _FD, offset=3),
    "pwritev": Syscall((296, 70), Kind.WRITE, _FD, offset=3),
    "pwritev2": Syscall((328, 287), Kind.WRITE, _FD, offset=3, flags=5),
    "sendfile": Syscall((40, 71), Kind.WRITE, _FD),
    "splice": Syscall((275, 76), Kind.WRITE, _FD, 2, offset=3),
    "copy_file_range": Syscall((326, 285), Kind.WRITE, _FD, 2, offset=3),
    "truncate": Syscall((76, 45), Kind.TRUNCATE, _PATH, follows=True),
    "ftruncate": Syscall((77, 46), Kind.TRUNCATE, _FD),
    "fallocate": Syscall((285, 47), Kind.ALLOCATE, _FD, flags=1),
    "mmap": Syscall((9, 222), Kind.MAPPED_WRITE, _FD, 4, flags=3),
    "fsync": Syscall((74, 82), Kind.SYNC, _FD),
    "fdatasync": Syscall((75, 83), Kind.SYNC, _FD),
    "msync": Syscall((26, 227), Kind.SYNC, By.ADDRESS, flags=2),
    "sync": Syscall((162, 81), Kind.SYNC, By.EVERYTHING),
    "syncfs": Syscall((306, 267), Kind.SYNC, _FD),
    "rename": Syscall((82, None), Kind.RENAME, _PATH, destination=1),
    "renameat": Syscall((264, 38), Kind.RENAME, _AT, destination=2),
    "renameat2": Syscall((316, 276), Kind.RENAME, _AT, destination=2, flags=4),
    "link": Syscall((86, None), Kind.LINK, _PATH, destination=1),
    "linkat": Syscall((265, 37), Kind.LINK, _AT, destination=2, flags=4),
    "symlink": Syscall((88, None), Kind.SYMLINK, _PATH, 1),
    "symlinkat": Syscall((266, 36), Kind.SYMLINK, _AT, 1),
    "mkdir": Syscall((83, None), Kind.MKDIR, _PATH),
    "mkdirat": Syscall((258, 34), Kind.MKDIR, _AT),
    "rmdir": Syscall((84, None), Kind.REMOVE, _PATH),
    "unlink": Syscall((87, None), Kind.REMOVE, _PATH),
    "unlinkat": Syscall((263, 35), Kind.REMOVE, _AT),
    "chmod": Syscall((90, None), Kind.CHMOD, _PATH, follows=True),
    "fchmod": Syscall((91, 52), Kind.CHMOD, _FD),
    "fchmodat": Syscall((268, 53), Kind.CHMOD, _AT, follows=True),
    "fchmodat2": Syscall((452, 452), Kind.CHMOD, _AT, flags=3, follows=True),
    "chown": Syscall((92, None), Kind.ATTRIBUTES, _PATH, follows=True),
    "fchown": Syscall((93, 55), Kind.ATTRIBUTES, _FD),
    "lchown": Syscall((94, None), Kind.ATTRIBUTES, _PATH),
    "fchownat": Syscall((260, 54), Kind.ATTRIBUTES, _AT, flags=4, follows=True),
    "utime": Syscall((132, None), Kind.ATTRIBUTES, _PATH, follows=True),
    "utimes": Syscall((235, None), Kind.ATTRIBUTES, _PATH, follows=True),
    "futimesat": Syscall((261, None), Kind.ATTRIBUTES, _AT, follows=True),
    "utimensat": Syscall((280, 88), Kind.ATTRIBUTES, _AT, flags=3, follows=True),
    "setxattr": Syscall((188, 5), Kind.ATTRIBUTES, _PATH, follows=True),
    "lsetxattr": Syscall((189, 6), Kind.ATTRIBUTES, _PATH),
    "fsetxattr": Syscall((190, 7), Kind.ATTRIBUTES, _FD),
    "removexattr": Syscall((197, 14), Kind.ATTRIBUTES, _PATH, follows=True),
    "lremovexattr": Syscall((198, 15), Kind.ATTRIBUTES, _PATH),
    "fremovexattr": Syscall((199, 16), Kind.ATTRIBUTES, _FD),
}

# These only look, and are stopped at only when that is asked for. So are opens for reading.
READS = {
    "stat": Syscall((4, None), Kind.OPEN, _PATH),
    "lstat": Syscall((6, None), Kind.OPEN, _PATH),
    "newfstatat": Syscall((262, 79), Kind.OPEN, _AT),
    "statx": Syscall((332, 291), Kind.OPEN, _AT),
    "access": Syscall((21, None), Kind.OPEN, _PATH),
    "faccessat": Syscall((269, 48), Kind.OPEN, _AT),
    "faccessat2": Syscall((439, 439), Kind.OPEN, _AT),
    "readlink": Syscall((89, None), Kind.OPEN, _PATH),
    "readlinkat": Syscall((267, 78), Kind.OPEN, _AT),
    "getdents64": Syscall((217, 61), Kind.OPEN, _FD),
}

# For each machine, the calls that name a peer, and the position of its address. Its size follows.
PEER_AT = ({42: 1, 44: 4}, {203: 1, 206: 4})  # connect and sendto

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_MAP_SHARED, _MS_SYNC = 1, 4
# These calls are frequent, and matter only with one of these flags.
_ONLY_WITH = {"open": WRITING, "openat": WRITING, "mmap": _MAP_SHARED, "msync": _MS_SYNC}

_IO_URING_SETUP, _IOCTL = 425, (16, 29)
_FICLONE, _FICLONERANGE = 0x40049409, 0x4020940D
_LOAD, _IF_EQUAL, _IF_ANY, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _TRACE, _ASK, _ERRNO = 0x7FFF0000, 0x7FF00000, 0x7FC00000, 0x00050000
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16


def names_by_number(machine: Machine) -> dict[int, str]:
    numbered = ((call.numbers[machine.column], name) for name, call in (SYSCALLS | READS).items())
    return {number: name for number, name in numbered if number is not None}


def seccomp_filter(machine: Machine, *, reads: bool) -> bytes:
    """Stop at the calls above. Refuse io_uring and reflinks, as many systems do: they would hide
    writes, and programs fall back to plain ones."""
    allow, trace = _step(_RETURN, _ALLOW), _step(_RETURN, _TRACE)
    program = _step(_LOAD, _NUMBER)
    for number, name in names_by_number(machine).items():
        action = allow if name in READS and not reads else trace
        if name in _ONLY_WITH and not (reads and SYSCALLS[name].kind is Kind.OPEN):
            flags = SYSCALLS[name].flags
            assert flags is not None
            action = _argument(flags) + _when(_IF_ANY, _ONLY_WITH[name], trace) + allow
        program += _when(_IF_EQUAL, number, action)
    program += _when(_IF_EQUAL, _IO_URING_SETUP, _step(_RETURN, _ERRNO | errno.ENOSYS))
    unsupported = _step(_RETURN, _ERRNO | errno.EOPNOTSUPP)
    clones = b"".join(_when(_IF_EQUAL, clone, unsupported) for clone in (_FICLONE, _FICLONERANGE))
    program += _when(_IF_EQUAL, _IOCTL[machine.column], _argument(1) + clones)
    return _step(_LOAD, _ARCH) + _when(_IF_EQUAL, machine.audit_arch, program) + allow


def connection_filter(machine: Machine) -> bytes:
    """Ask a listener about each call that names a peer."""
    allow, program = _step(_RETURN, _ALLOW), _step(_LOAD, _NUMBER)
    for number, at in PEER_AT[machine.column].items():
        ask = _argument(at + 1) + _when(_IF_EQUAL, 0, allow) + _step(_RETURN, _ASK)
        program += _when(_IF_EQUAL, number, ask)
    return _step(_LOAD, _ARCH) + _when(_IF_EQUAL, machine.audit_arch, program) + allow


def _argument(position: int) -> bytes:
    return _step(_LOAD, _ARGUMENTS + 8 * position)


def _when(test: int, value: int, steps: bytes) -> bytes:
    return _step(test, value, otherwise_skip=len(steps) // 8) + steps


def _step(code: int, value: int, otherwise_skip: int = 0) -> bytes:
    return struct.pack("HBBI", code, 0, otherwise_skip, value)
