"""The Linux calls that the standard library lacks: prctl, seccomp and ptrace."""

import ctypes
import os
import struct
from typing import NamedTuple

_libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_SECCOMP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 22, 36, 38
_SECCOMP_MODE_FILTER = 2

CONTINUE, UNTIL_RETURN, LISTEN = 7, 24, 0x4208
_GET_EVENT, _GET_REGISTERS, _SET_REGISTERS = 0x4201, 0x4204, 0x4205
_SEIZE, _GET_SYSCALL = 0x4206, 0x420E
EVENT_EXEC, EVENT_SECCOMP, EVENT_STOP = 4, 7, 128
# TRACESYSGOOD, TRACEFORK, TRACEVFORK, TRACECLONE, TRACEEXEC, TRACESECCOMP and EXITKILL.
_OPTIONS = 0x1 | 0x2 | 0x4 | 0x8 | 0x10 | 0x80 | 0x100000


class Register(NamedTuple):
    group: int
    offset: int
    layout: str


class Machine(NamedTuple):
    column: int  # in the table of system call numbers
    audit_arch: int
    number: Register
    result: Register


MACHINES = {
    "x86_64": Machine(0, 0xC000003E, Register(1, 120, "q"), Register(1, 80, "q")),
    "aarch64": Machine(1, 0xC00000B7, Register(0x404, 0, "i"), Register(1, 0, "q")),
}


def adopt_orphans() -> None:
    _call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def install_filter(program: bytes) -> None:
    code = _buffer(program)
    header = _buffer(struct.pack("HP", len(program) // 8, ctypes.addressof(code)))
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(header), 0, 0)


def seize(pid: int) -> None:
    _call("ptrace", _SEIZE, pid, 0, _OPTIONS)


def resume(tid: int, how: int = CONTINUE, signal: int = 0) -> None:
    _call("ptrace", how, tid, 0, signal)


def former_id(tid: int) -> int:
    """The id that a thread had before its exec made it the leader."""
    message = ctypes.c_ulong()
    _call("ptrace", _GET_EVENT, tid, 0, ctypes.addressof(message))
    return message.value


def syscall(tid: int) -> tuple[int, ...]:
    """On entry, the number and six arguments. On return, the result comes first."""
    info = _buffer(bytes(88))
    _call("ptrace", _GET_SYSCALL, tid, len(info), ctypes.addressof(info))
    return struct.unpack_from("q6Q", info, 24)


def refuse(tid: int, machine: Machine, error: int) -> None:
    """Make the call that a thread is entering return an error instead of running."""
    for register, value in ((machine.number, -1), (machine.result, -error)):
        registers = _buffer(bytes(512))
        vector = (ctypes.c_size_t * 2)(ctypes.addressof(registers), len(registers))
        _call("ptrace", _GET_REGISTERS, tid, register.group, ctypes.addressof(vector))
        struct.pack_into(register.layout, registers, register.offset, value)
        _call("ptrace", _SET_REGISTERS, tid, register.group, ctypes.addressof(vector))


def _buffer(data: bytes) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(data, len(data))


def _call(name: str, *arguments: int) -> None:
    if getattr(_libc, name)(*map(ctypes.c_ulong, arguments)) == -1:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
