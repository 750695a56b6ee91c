"""The supervisor and its tracer at moments that a sweep meets only by chance."""

import fcntl
import os
import signal
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from redproof.injectors.crash import TracedProcess
from redproof.injectors.crash.tree import grow
from redproof.injectors.deadline import Deadline, pause
from redproof.injectors.process import ProcessError
from redproof.injectors.supervisor.changes import ROOT, Entry, Names, Scanner, Write
from redproof.injectors.supervisor.client import SupervisorClient
from redproof.injectors.supervisor.maps import MappedFile
from redproof.injectors.supervisor.messages import Start, Watch

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="adopts orphans, and traces")


def until(holds):
    deadline = Deadline(30)
    while not holds():
        assert deadline.left
        pause(0.001)


def start(command, watch=None):
    return Start(command, "/", dict(os.environ), os.devnull, watch)


def test_a_supervisor_that_is_terminated_ends_what_it_keeps():
    with closing(SupervisorClient()) as supervisor:
        kept = psutil.Process(supervisor.ask(start(["sleep", "600"])).pid)
        os.kill(supervisor.pid, signal.SIGTERM)
        kept.wait(30)
        assert not kept.is_running()


def test_more_orphans_than_one_batch_are_all_reaped(supervisor, python):
    # They have all ended before their parent does, so the supervisor is woken only once.
    program = python("""
        for child in [os.fork() or os._exit(0) for _ in range(300)]:
            os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    """)
    supervisor.ask(start(program))
    assert supervisor.wait(lambda status: status.childless, 30)
    assert supervisor.ask().returncode == 0


def test_a_program_whose_folder_cannot_be_recorded_does_not_run(
    supervisor, one_supervisor, tmp_path
):
    command, missing = ["mkdir", str(tmp_path / "ran")], tmp_path / "missing"
    supervisor.ask(start(command, Watch(str(missing), str(tmp_path / "journal"))))
    assert supervisor.wait(lambda status: status.returncode == 127, 30)
    with pytest.raises(ProcessError, match=r"cannot trace the program: .* No such file"):
        TracedProcess(command, folder=missing).start()
    assert not (tmp_path / "ran").exists()


def test_operations_wait_their_turn_and_a_death_gives_it_up(one_supervisor, folder, python):
    (folder / "leased").touch()
    command = python("""
        import _signal as signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        for name in ("leased", "killed", "admitted"):
            if os.fork() == 0:
                os.write(1, f"{name} {os.getpid()}\\n".encode())
                signal.sigwait([signal.SIGUSR1])
                os.open(name, os.O_WRONLY | os.O_CREAT)
                os._exit(0)
        [os.wait() for _ in range(3)]
    """)
    with (
        open(folder / "leased") as lease,
        TracedProcess(command, folder=folder, cwd=folder) as program,
    ):
        until(lambda: program.output.count("\n") == 3)
        lines = map(str.split, program.output.splitlines())
        workers = {name: psutil.Process(int(pid)) for name, pid in lines}

        # The kernel holds an open for writing until our lease is given up.
        fcntl.fcntl(lease, fcntl.F_SETSIG, signal.SIGURG)  # which is ignored
        fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        workers["leased"].send_signal(signal.SIGUSR1)
        until(lambda: fcntl.fcntl(lease, fcntl.F_GETLEASE) == fcntl.F_UNLCK)
        for waiting in (workers["killed"], workers["admitted"]):
            waiting.send_signal(signal.SIGUSR1)
            until(lambda waiting=waiting: waiting.status() == psutil.STATUS_TRACING_STOP)
        for _ in range(2):  # between two answers, the supervisor deals with all that have stopped
            assert program.running
        assert os.listdir(folder) == ["leased"]

        for name in ("killed", "leased"):
            workers[name].kill()
            workers[name].wait(30)
        assert program.wait() == 0
        assert list(map(str, program.operations)) == ["create admitted"]


def test_a_process_that_is_born_during_a_kill_is_killed_too():
    from redproof.injectors.supervisor.tracer import Tracer

    tracer = Tracer()
    tracer.kill_all()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as newborn:
        newborn.send_signal(signal.SIGSTOP)
        tracer.stopped(*os.waitpid(newborn.pid, os.WUNTRACED))
        assert newborn.wait(30) == -signal.SIGKILL


@pytest.mark.parametrize(("size", "seen"), [(8, [Write(7, 0, b"A")]), (9, [])])
def test_a_map_is_compared_only_up_to_a_size(tmp_path, monkeypatch, size, seen):
    monkeypatch.setattr("redproof.injectors.supervisor.maps._LARGEST", 8)
    path = tmp_path / "mapped"
    path.write_bytes(bytes(size))
    with closing(MappedFile(7, "mapped", str(path))) as mapped:
        path.write_bytes(b"A".ljust(size, b"\0"))
        assert mapped.stores() == seen


def test_a_directory_that_lost_renames_put_inside_itself_is_laid_out_once(tmp_path):
    (tmp_path / "d").mkdir()
    nodes = {node.id: node for node in Scanner().scan(str(tmp_path))}
    inner = nodes[ROOT].entries["d"]
    tree = grow(nodes, [(1, Names((Entry(inner, "again", inner),)))])
    assert list(tree) == [".", "d"]
