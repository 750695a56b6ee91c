"""The guard over the programs that a test starts. A stranger is a server of ours, kept from it."""

import ctypes
import multiprocessing
import os
import pty
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress

import pytest

from redproof.fixtures.frozen import ConnectionGuard, children
from redproof.fixtures.frozen import guard as guard_module
from redproof.injectors.supervisor.linux import this_machine

pytestmark = pytest.mark.skipif(not this_machine(kernel=(5, 8)), reason="needs seccomp")


@pytest.fixture
def stranger(monkeypatch):
    """Makes a server that the guard does not know for the test's own."""
    monkeypatch.setattr(guard_module, "served_by", lambda _: set())
    servers = []

    def serve(address=("127.0.0.1", 0), family=socket.AF_INET, kind=socket.SOCK_STREAM):
        servers.append(server := socket.socket(family, kind))
        server.bind(address)
        if kind == socket.SOCK_STREAM:
            server.listen()
        server.setblocking(False)
        return server

    yield serve
    for server in servers:
        server.close()


def python(code):
    return [sys.executable, "-IS", "-c", f"from socket import *\n{code}"]


def connecting(address, family="AF_INET"):
    return python(f"socket({family}).connect({address!r})")


def status(command):
    return subprocess.run(command, capture_output=True).returncode


def wait(pid):
    return os.waitpid(pid, 0)[1]


def by_fork(command):
    if not (pid := os.fork()):
        os.execv(command[0], command)
    return wait(pid)


def in_a_terminal(command):
    pid, terminal = pty.fork()
    if not pid:
        os.execv(command[0], command)
    with open(terminal, "rb") as output, suppress(OSError):
        output.read()
    return wait(pid)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize(
    "start",
    [
        status,
        lambda command: status(["sh", "-c", '"$@" & wait $!', "sh", *command]),
        lambda command: os.system(shlex.join(command)),
        lambda command: wait(os.posix_spawn(command[0], command, os.environ)),
        by_fork,
        in_a_terminal,
    ],
)
def test_a_program_is_refused_however_it_was_started(stranger, start):
    address = (server := stranger()).getsockname()
    with ConnectionGuard() as guard:
        assert start(connecting(address)) != 0
        with pytest.raises(AssertionError, match=f"tried to reach 127.0.0.1:{address[1]},"):
            guard.verify()
        with pytest.raises(BlockingIOError):
            server.accept()
        guard.allow("localhost", address[1])
        assert start(connecting(address)) == 0


def test_so_are_its_datagrams_and_unix_sockets(stranger, monkeypatch):
    with tempfile.TemporaryDirectory() as short:
        monkeypatch.chdir(short)
        port = stranger(kind=socket.SOCK_DGRAM).getsockname()[1]
        stranger("s", socket.AF_UNIX)
        stranger(abstract := f"\0{short}", socket.AF_UNIX)
        with ConnectionGuard() as guard:
            assert status(python(f"socket(2, SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {port}))"))
            assert status(connecting("s", "AF_UNIX"))
            assert status(connecting(abstract, "AF_UNIX"))
            assert guard.blocked == [f"127.0.0.1:{port}", os.path.realpath("s"), abstract]
            guard.blocked.clear()


def test_it_may_reach_the_test_itself_and_what_nobody_serves():
    with socket.socket() as gone:
        gone.bind(("127.0.0.1", 0))
        unserved = gone.getsockname()
    with socket.create_server(("127.0.0.1", 0)) as ours, ConnectionGuard() as guard:
        assert status(connecting(ours.getsockname())) == 0
        own = "s = create_server(('127.0.0.1', 0)); create_connection(s.getsockname()).send(b'x')"
        assert status(python(own)) == 0
        assert status(python("socket(AF_NETLINK, SOCK_RAW).connect((0, 0))")) == 0
        assert status(connecting(unserved))
        assert status(connecting("/no/such/socket", "AF_UNIX"))
        assert guard.blocked == []


def test_it_may_ask_a_name_server_only_once_a_name_is_allowed(monkeypatch):
    monkeypatch.setattr(guard_module, "is_served", lambda _: True)
    ask = python("socket(2, SOCK_DGRAM).connect(('127.0.0.1', 53))")  # which sends nothing
    with ConnectionGuard() as guard:
        guard.allow("127.0.0.1", 1)
        assert (status(ask), guard.blocked.pop()) == (1, "127.0.0.1:53")
        guard.allow("localhost", 1)
        assert status(ask) == 0


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_what_a_fork_hides_fails_the_test(stranger):
    address = stranger().getsockname()

    def hide():
        with suppress(OSError):
            socket.create_connection(address)

    with ConnectionGuard() as guard:
        (fork := multiprocessing.get_context("fork").Process(target=hide)).start()
        fork.join()
        with pytest.raises(AssertionError, match=f":{address[1]},"):
            guard.verify()


def test_an_address_that_cannot_be_read_is_refused(stranger, monkeypatch):
    def forbidden(*_):
        raise PermissionError

    monkeypatch.setattr(children.Tracee, "memory", forbidden)
    address = stranger().getsockname()
    with ConnectionGuard() as guard:
        assert status(connecting(address))
        assert guard.blocked.pop() == "an address that cannot be read"


def test_a_program_is_free_once_the_guard_has_ended(stranger):
    code = f"input(); create_connection({stranger().getsockname()})"
    libc, threads = ctypes.CDLL(None), set(threading.enumerate())
    with ConnectionGuard() as guard:
        program = subprocess.Popen(  # it asks to be killed with the thread that starts it
            python(code), stdin=subprocess.PIPE, preexec_fn=lambda: libc.prctl(1, signal.SIGKILL)
        )
        with pytest.raises(FileNotFoundError):
            os.posix_spawn("/no/such/program", ["program"], {})
    assert set(threading.enumerate()) <= threads
    program.communicate(b"\n")
    assert (program.returncode, guard.blocked) == (0, [])
