import os
import re
import signal
import socket
import subprocess
import sys
import urllib.request
from itertools import count
from unittest.mock import Mock

import psutil
import pytest

from redproof.injectors.process import Process, ProcessError, family, free_port
from redproof.injectors.supervisor import marks

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="adopts orphans")

DAEMON = """
import os, signal
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.execve("/bin/sh", ["sh", "-c", "echo detached; exec sleep 600"], {env})
    os._exit(0)
os.wait()
signal.pause()
"""


def web_server(port, folder, **options):
    command = [sys.executable, "-S", "-m", "http.server", "-b", "127.0.0.1", port]
    return Process(command, cwd=folder, **options)


def get(port):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/page") as response:
        return response.read()


def test_a_server_is_ready_then_killed_then_restarted(tmp_path):
    (tmp_path / "page").write_text("hello")
    port = free_port()
    with web_server(port, tmp_path, ready=port) as server:
        first = server.pid
        assert get(port) == b"hello"
        assert server.kill() == -signal.SIGKILL
        assert not server.running
        with pytest.raises(OSError, match="refused"):
            get(port)
        server.restart()
        assert server.running
        assert server.pid != first
        assert get(port) == b"hello"
    assert not psutil.pid_exists(server.pid)
    assert server.output.count("GET /page") == 2


def test_a_function_can_say_when_it_is_ready(tmp_path):
    (tmp_path / "page").write_text("hello")
    port = free_port()
    with web_server(port, tmp_path, ready=lambda: get(port)) as server:
        assert "GET /page" in server.output


def test_a_function_that_meets_an_os_error_is_asked_again():
    ready = Mock(side_effect=[ConnectionRefusedError, False, True])
    with Process(["sleep", 600], ready=ready):
        assert ready.call_count == 3


def test_a_launcher_may_end_but_must_leave_something_running():
    with pytest.raises(ProcessError, match="exited with 0 before it was ready"):
        Process(["true"], ready="up").start()
    looks_after_its_end = count()

    def ready():
        return not launcher.running and next(looks_after_its_end) == 2

    launcher = Process(["sh", "-c", "sleep 600 &"], ready=ready)
    with launcher:
        assert (launcher.returncode, len(launcher.descendants())) == (0, 1)


def test_a_strangers_listener_is_not_readiness():
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        sleeper = Process(["sleep", 600], ready=stranger.getsockname()[1], timeout=0.1)
        with pytest.raises(ProcessError, match=r"was not ready after 0\.1 s"):
            sleeper.start()
    assert not psutil.pid_exists(sleeper.pid)


def test_the_text_of_an_earlier_start_is_not_readiness(tmp_path):
    script = "test -e ran && exit 4; touch ran; echo up; exec sleep 600"
    server = Process(["sh", "-c", script], cwd=tmp_path, ready="up")
    with server, pytest.raises(ProcessError, match="exited with 4 before it was ready"):
        server.restart()


def test_a_pattern_reads_the_port_from_the_output(tmp_path):
    (tmp_path / "page").write_text("hello")
    env = {"PYTHONUNBUFFERED": "1"}
    with web_server(0, tmp_path, env=env, ready=re.compile(r"port (\d+)")) as server:
        assert get(server.match[1]) == b"hello"


def test_a_missing_program_is_named():
    with pytest.raises(ProcessError, match="cannot run no-such-program"):
        Process(["no-such-program"], ready="up").start()


def test_environment_folder_and_log(tmp_path):
    log = tmp_path / "log"
    script = 'echo "$GREETING" >&2; pwd; exit 3'
    with Process(["sh", "-c", script], cwd=tmp_path, env={"GREETING": "hi"}, log=log) as program:
        assert program.wait() == 3
    assert log.read_text() == program.output == f"hi\n{tmp_path}\n"
    assert program.wait() == 3


def test_another_signal_lets_it_clean_up():
    script = "trap 'exit 7' TERM; echo up; sleep 600 & wait"
    with Process(["sh", "-c", script], ready="up") as program:
        assert program.kill(signal.SIGTERM) == 7


def test_misuse_is_refused():
    with pytest.raises(ValueError, match="list of one or more words"):
        Process("sleep 600")
    with pytest.raises(ProcessError, match="never started"):
        Process(["true"]).kill()
    with Process(["sleep", 600]) as sleeper:
        with pytest.raises(ProcessError, match="already running"):
            sleeper.start()
        with pytest.raises(ProcessError, match=r"still running after 0\.01 s"):
            sleeper.wait(0.01)


@pytest.mark.parametrize("env", ["os.environ", pytest.param("{}", marks=linux_only)])
def test_a_detached_descendant_is_listed_and_then_ended(env):
    with Process([sys.executable, "-c", DAEMON.format(env=env)], ready="detached") as parent:
        parent.kill()
        [survivor] = parent.survivors(grace=0.05)
        assert "sleep" in " ".join(survivor.command)
        process = psutil.Process(survivor.pid)
    process.wait(30)
    assert not process.is_running()


def test_a_child_that_ends_with_its_parent_is_no_survivor():
    script = "import subprocess as s, signal; c = s.Popen(['cat'], stdin=s.PIPE); print('up', flush=1); signal.pause()"  # noqa: E501
    with Process([sys.executable, "-c", script], ready="up") as parent:
        assert len(parent.descendants()) == 1
        parent.kill()
        assert parent.survivors(grace=30) == []


def test_a_child_that_ends_within_the_grace_is_no_survivor(monkeypatch):
    with Process(["sh", "-c", "sleep 600 & echo $! up"], ready="up") as parent:
        parent.wait()
        child = psutil.Process(int(parent.output.split()[0]))
        monkeypatch.setattr(
            "redproof.injectors.process.process.pause", lambda _: (child.kill(), child.wait(30))
        )
        assert parent.survivors(grace=30) == []
        assert not child.is_running()


def test_a_child_that_is_gone_by_the_second_look_is_no_descendant(monkeypatch):
    with psutil.Popen(["true"]) as gone:
        gone.wait()
    monkeypatch.setattr(psutil.Process, "children", lambda *_, **__: [gone])
    assert family.descendants(os.getpid()) == []


def test_without_adoption_the_mark_finds_and_ends_strays(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    script = f"echo ${marks.VARIABLE} up; exec sleep 600"
    with Process(["sh", "-c", script], ready="up") as parent:
        env = {**os.environ, marks.VARIABLE: parent.output.split()[0]}
        stray = subprocess.Popen(["cat"], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        os.write(stray.stdin.fileno(), b"x")
        stray.stdout.read(1)
        assert [found.pid for found in parent.descendants()] == [stray.pid]
    with stray:
        assert stray.wait(30) == -signal.SIGKILL


def test_nothing_outlives_a_test_process_that_is_killed():
    script = (
        "from redproof.injectors.process import Process\n"
        "sleeper = Process(['sleep', 600]).start(); print(sleeper.pid, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as test:
        sleeper = psutil.Process(int(test.stdout.readline()))
        test.kill()
    sleeper.wait(30)
    assert not sleeper.is_running()
