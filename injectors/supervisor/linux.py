"""The Linux calls that the standard library lacks: prctl, seccomp and ptrace."""

import ctypes
import errno
import fcntl
import os
import struct
import sys
from typing import NamedTuple

_libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 36, 38
_SECCOMP, _SET_MODE_FILTER, _NEW_LISTENER = (317, 277), 1, 8
_RECEIVE_CALL, _ANSWER_CALL, _GO_ON = 0xC0502100, 0xC0182101, 1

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


class Call(NamedTuple):
    """A system call that waits for a listener's answer."""

    id: int
    tid: int
    number: int
    arguments: list[int]


def this_machine(kernel: tuple[int, int]) -> Machine | None:
    """None unless it runs Linux of that version or a later one, on a processor that we know."""
    system = os.uname()
    version = tuple(int(part) for part in system.release.split(".")[:2] if part.isdigit())
    return MACHINES.get(system.machine) if sys.platform == "linux" and version >= kernel else None


def adopt_orphans() -> None:
    _call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def install_filter(program: bytes, flags: int = 0) -> int:
    """For this thread and all that it starts."""
    code = _buffer(program)
    header = _buffer(struct.pack("HP", len(program) // 8, ctypes.addressof(code)))
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    seccomp = _SECCOMP[MACHINES[os.uname().machine].column]
    return _call("syscall", seccomp, _SET_MODE_FILTER, flags, ctypes.addressof(header))


def install_listener(program: bytes) -> int:
    """A filter, and the descriptor on which the calls that it holds back arrive."""
    return install_filter(program, _NEW_LISTENER)


def next_call(listener: int) -> Call:
    data = fcntl.ioctl(listener, _RECEIVE_CALL, bytes(80))
    identity, tid, number, *arguments = struct.unpack("QI4xi12x6Q", data)
    return Call(identity, tid, number, arguments)


def answer_call(listener: int, call: Call, allowed: bool) -> None:
    error, flags = (0, _GO_ON) if allowed else (-errno.ECONNREFUSED, 0)
    fcntl.ioctl(listener, _ANSWER_CALL, struct.pack("QqiI", call.id, 0, error, flags))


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


def _call(name: str, *arguments: int) -> int:
    result: int = getattr(_libc, name)(*map(ctypes.c_ulong, arguments))
    if result == -1:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result
