"""The supervisor's loop. The argument is the descriptor of its end of the socket pair."""

import contextlib
import os
import select
import signal
import socket
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, NoReturn

from redproof.injectors.deadline import Deadline, pause
from redproof.injectors.supervisor import linux, marks
from redproof.injectors.supervisor.messages import (
    Arm,
    Attach,
    KillAll,
    Own,
    ProgramStatus,
    Signal,
    Start,
    receive,
    send,
)

if TYPE_CHECKING:
    import psutil

    from redproof.injectors.supervisor.tracer import Tracer

_REAP_BATCH = 256  # a busy tracee must not keep requests waiting
_GRACE = 2  # seconds between SIGTERM and SIGKILL
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


class Supervisor:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._status = self._sent = ProgramStatus()
        self._tracer: Tracer | None = None
        self._mark: str | None = None
        self._scratch = contextlib.ExitStack()

    def serve(self) -> None:
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        try:
            while True:
                busy = self._reap()
                if self._tracer:
                    self._status = self._status._replace(
                        fired=self._tracer.fired, trespass=self._tracer.trespass
                    )
                if self._status != self._sent:
                    send(self._channel, self._status)
                    self._sent = self._status
                sources = [woken, self._channel.fileno()]
                ready = select.select(sources, [], [], 0 if busy else None)[0]
                if woken in ready:
                    os.read(woken, 65536)
                if self._channel.fileno() in ready:
                    self._obey(receive(self._channel))
        except (EOFError, ConnectionError):
            pass
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            with self._scratch:
                if self._mark:
                    self._end_owned(self._mark)
                self._kill_all()

    def _obey(self, request: object) -> None:
        match request:
            case Start():
                self._start(request)
            case Attach():
                self._attach(request)
            case Own():
                self._own(request)
            case Signal(number) if self._status.returncode is None:
                os.kill(self._status.pid, number)
            case KillAll():
                self._kill_all()
            case Arm(aim) if self._tracer:
                self._tracer.arm(aim)
        self._status = self._status._replace(answered=self._status.answered + 1)
        if self._tracer:
            self._status = self._status._replace(
                operations=self._tracer.operations, was_read=frozenset(self._tracer.was_read)
            )

    def _start(self, start: Start) -> None:
        if start.watch and not self._tracer:
            from redproof.injectors.supervisor.tracer import Tracer

            self._tracer = Tracer()
        seccomp_filter = self._tracer.filter(start.watch) if self._tracer and start.watch else None
        held, release = os.pipe()
        pid = os.fork()
        if pid == 0:
            os.close(release)
            _become(start, held, seccomp_filter)
        self._status = ProgramStatus(self._status.answered, pid, childless=False)
        try:
            if self._tracer and start.watch:
                self._tracer.begin(start.watch, start.log, pid)
            os.write(release, b"!")
        except OSError as error:
            self._status = self._status._replace(problem=f"cannot trace the program: {error}")
        os.close(held)
        os.close(release)

    def _attach(self, attach: Attach) -> None:
        command, env, group = attach
        try:
            pid = os.posix_spawnp(
                command[0], command, env, setpgroup=group, setsigdef=_IGNORED_BY_PYTHON
            )
            self._status = self._status._replace(pid=pid, childless=False)
        except (OSError, ValueError) as error:
            self._status = self._status._replace(problem=getattr(error, "strerror", str(error)))

    def _own(self, own: Own) -> None:
        self._mark = own.mark
        if own.parent:
            from tempfile import TemporaryDirectory

            try:
                # A short name, since the path of a Unix socket in it has about 100 bytes.
                folder = TemporaryDirectory(prefix="rp", dir=own.parent, ignore_cleanup_errors=True)
                self._status = self._status._replace(scratch=self._scratch.enter_context(folder))
            except OSError as error:
                self._status = self._status._replace(problem=f"{own.parent}: {error.strerror}")

    def _end_owned(self, mark: str) -> None:
        """Ask each once to end, and kill those that do not."""
        import psutil

        deadline, asked = Deadline(_GRACE), set[psutil.Process]()
        while left := {*psutil.Process().children(recursive=True), *marks.marked(mark)}:
            _signal(left - asked, signal.SIGTERM)
            asked |= left
            if not deadline.left and not _signal(left, signal.SIGKILL):
                break
            pause(0.01)
            self._reap()

    def _reap(self) -> bool:
        """Deal with the children that have news, and say whether more may have."""
        for _ in range(_REAP_BATCH):
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                self._status = self._status._replace(childless=True)
                return False
            if pid == 0:
                return False
            if self._tracer and os.WIFSTOPPED(status):
                self._tracer.stopped(pid, status)
                continue
            if self._tracer:
                self._tracer.gone(pid)
            if pid == self._status.pid and self._status.returncode is None:
                self._status = self._status._replace(returncode=os.waitstatus_to_exitcode(status))
        return True

    def _kill_all(self) -> None:
        if self._tracer:
            self._tracer.kill_all()
        self._reap()
        while not self._status.childless:
            import psutil

            left = psutil.Process().children(recursive=True)
            if left and not _signal(left, signal.SIGKILL):
                return
            self._reap()


def _signal(processes: "Iterable[psutil.Process]", number: int) -> bool:
    """False if none is ours to signal, as one that `sudo` started is not."""
    import psutil

    reached = False
    for process in processes:
        with contextlib.suppress(psutil.AccessDenied):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.send_signal(number)
            reached = True
    return reached


def _become(start: Start, held: int, seccomp_filter: bytes | None) -> NoReturn:
    try:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if not os.read(held, 1):  # until it is traced
            os._exit(127)
        os.setsid()
        log = os.open(start.log, os.O_WRONLY | os.O_APPEND)
        os.dup2(log, 1)
        os.dup2(log, 2)
        for ignored_by_python in _IGNORED_BY_PYTHON:
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.chdir(start.cwd)
        if seccomp_filter:
            linux.install_filter(seccomp_filter)
        os.execvpe(start.command[0], start.command, start.env)
    except (OSError, ValueError) as error:
        print(f"cannot run {start.command[0]}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(127)


if __name__ == "__main__":
    if sys.platform == "linux":
        linux.adopt_orphans()
    channel = socket.socket(fileno=int(sys.argv[1]))
    channel.set_inheritable(False)
    Supervisor(channel).serve()
