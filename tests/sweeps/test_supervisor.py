"""However a command ends, nothing that it started is left, and no temporary file."""

import os
import pty
import signal
import subprocess
import sys
import tempfile
from contextlib import closing
from unittest.mock import Mock

import psutil
import pytest

from redproof.injectors.process import Process
from redproof.injectors.supervisor import __main__ as supervisor_loop
from redproof.injectors.supervisor.client import SupervisorClient
from redproof.reports.exits import UsageError
from redproof.runners.stops import stops_interrupt
from redproof.runners.supervisor import call, supervised

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="adopts orphans")

REDPROOF = [sys.executable, "-m", "redproof.runners"]
# One child leaves the session and drops its environment. Nothing removes the temporary file.
UNTIDY = 'env -i setsid sleep 600 & sleep 600 & {}; : > "$BEGUN"; wait'
COMMANDS = {
    "serve": ["serve", "s.toml", "--", "sh", "-c", UNTIDY.format(":")],
    "crash": ["crash", "--check", "true", "--", "sh", "-c", UNTIDY.format("mktemp")],
    "verify": ["verify"],
}
PYPROJECT = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"


@pytest.mark.parametrize(
    ("command", "stop"),
    [
        ("serve", signal.SIGHUP),
        ("serve", signal.SIGKILL),
        ("crash", signal.SIGINT),
        ("crash", signal.SIGKILL),
        pytest.param("verify", signal.SIGTERM, marks=pytest.mark.thorough),
        pytest.param("verify", signal.SIGKILL, marks=pytest.mark.thorough),
    ],
)
def test_a_signal_leaves_nothing(tmp_path, command, stop):
    scratch, project, begun = tmp_path / "scratch", tmp_path / "project", tmp_path / "begun"
    scratch.mkdir()
    project.mkdir()
    (project / "s.toml").write_text("[[step]]\nreply = 'a'")
    (project / "backend.py").write_text(f"import os\nos.system({UNTIDY.format('mktemp')!r})")
    settings = "[tool.redproof.verify]\nbuild_args = ['--no-isolation']"
    (project / "pyproject.toml").write_text(PYPROJECT + settings)
    env = {"TMPDIR": str(scratch), "BEGUN": str(begun)}
    words = ["env", "--default-signal=HUP", *REDPROOF, *COMMANDS[command]]
    with Process(words, cwd=project, env=env, ready=begun.exists, timeout=120) as run:
        killed = stop == signal.SIGKILL
        assert run.kill(stop) == (-9 if killed else 130)
        assert (run.survivors(30 * killed), list(scratch.iterdir())) == ([], [])


def test_what_was_started_in_passing_is_asked_to_end_and_then_killed(tmp_path):
    deaf = f"trap ': > {tmp_path}/asked' TERM; echo; while :; do sleep 600 & wait; done"
    usual = tempfile.gettempdir(), dict(os.environ)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        with supervised():
            scratch = tempfile.mkdtemp()
            started = subprocess.Popen(["sh", "-c", deaf], stdout=subprocess.PIPE)
            started.stdout.readline()
        with started:
            assert started.wait(30) == -signal.SIGKILL
        assert bystander.poll() is None
    assert ((tmp_path / "asked").exists(), os.path.exists(scratch)) == (True, False)
    assert (tempfile.gettempdir(), dict(os.environ)) == usual


def test_an_outer_supervisor_keeps_its_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with supervised():
        assert os.environ["TMPDIR"] == tempfile.gettempdir() != str(tmp_path)
    assert os.environ["TMPDIR"] == str(tmp_path)


def test_a_temporary_folder_that_cannot_be_made_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(UsageError, match="gone: No such file"), supervised():
        pass


def test_a_called_program_can_read_the_terminal():
    code = "from redproof.runners.supervisor import call; import os"
    code += "; exit(call(['sh', '-c', 'read n < /dev/tty; read m; exit $n$m'], os.environ))"
    ours, theirs = pty.openpty()
    with subprocess.Popen(["setsid", "-c", sys.executable, "-c", code], stdin=theirs) as program:
        os.write(ours, b"4\n2\n")
        assert program.wait(60) == 42
    os.close(ours)
    os.close(theirs)


def test_a_second_signal_does_not_cut_the_cleaning_short(monkeypatch):
    with closing(SupervisorClient()) as supervisor:
        wait, stops = supervisor._supervisor.wait, [KeyboardInterrupt] * 2
        interrupted = Mock(side_effect=lambda: Mock(side_effect=stops.pop() if stops else wait)())
        monkeypatch.setattr(supervisor._supervisor, "wait", interrupted)
        with pytest.raises(KeyboardInterrupt):
            supervisor.close()
        assert not psutil.pid_exists(supervisor.pid)


def test_a_process_of_another_user_is_not_waited_for(monkeypatch):
    foreign = Mock(**{"send_signal.side_effect": psutil.AccessDenied})
    monkeypatch.setattr(psutil.Process, "children", lambda *_, **__: [foreign])
    monkeypatch.setattr(supervisor_loop, "_GRACE", 0)
    monkeypatch.setattr(supervisor_loop.Supervisor, "_reap", Mock())
    supervisor = supervisor_loop.Supervisor(None)
    supervisor._status = supervisor._status._replace(childless=False)
    supervisor._end_owned("unused")
    supervisor._kill_all()
    assert [each.args[0] for each in foreign.send_signal.mock_calls] == [15, 9, 9]


def test_nohup_is_honoured():
    usual = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with stops_interrupt():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, usual)


@pytest.mark.parametrize("fork", [True, False])
def test_a_call_gives_the_status_or_the_reason(monkeypatch, fork):
    if not fork:
        monkeypatch.delattr(os, "fork")
    with supervised():
        assert call(["sh", "-c", "exit $N"], {"N": "3", "PATH": os.defpath}) == 3
    with pytest.raises(UsageError, match="cannot run /dev/null: Permission denied"):
        call([os.devnull], {})
    with pytest.raises((UsageError, OSError), match="cannot run"):
        call([""], os.environ)
