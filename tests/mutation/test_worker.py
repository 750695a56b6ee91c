"""A worker's own process: when it gives up its core, and how it finds what it started."""

import os
import signal
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest

from redproof.injectors.deadline import Deadline
from redproof.reports.mutation.model import Verdict
from redproof.runners.mutation import jobs
from redproof.runners.mutation.worker import __main__ as main
from redproof.runners.mutation.worker import processes


def test_a_worker_gives_up_its_batch_when_a_trial_blocks_but_not_when_a_scout_does(monkeypatch):
    said, lab = [], SimpleNamespace(hazards={})
    worker = main.Worker(SimpleNamespace(send=said.append), None)

    def hunt(cases):
        lab.on_idle()
        return [jobs.Ruling(Verdict.KILLED), None, None]

    def rule(*_):
        lab.on_idle()
        lab.on_idle()
        return jobs.Ruling(Verdict.TIMEOUT)

    monkeypatch.setattr(main.Judge, "rule", rule)
    judge = Mock(**{"auditor.flaky": set(), "open.return_value.job.candidate.must_fail": ()})
    vars(worker).update(_lab=lab, _judge=judge, _scout=SimpleNamespace(hunt=hunt))
    for ruling in worker.answer(jobs.Judge([Mock()] * 3, frozenset(), False)):
        said.append(ruling.verdict)
    assert said == [Verdict.KILLED, jobs.Waiting(), Verdict.TIMEOUT]


def test_children_are_found_on_a_system_that_does_not_list_them(monkeypatch):
    monkeypatch.setattr(processes, "os", Mock(**{"listdir.side_effect": FileNotFoundError}))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        assert child.pid in processes.children(os.getpid())
    assert processes.children(child.pid) == []


@pytest.mark.skipif(sys.platform != "linux", reason="others give a process's own state")
def test_a_process_works_while_any_of_its_threads_does():
    code = (
        "import sys, threading; threading.Thread(target=sys.stdin.read).start();"
        "threading.Thread(target=exec, args=['while 1: pass', {}], daemon=True).start();"
        "print(flush=True)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as child:
        child.stdout.readline()
        process, deadline = psutil.Process(child.pid), Deadline(60)
        while not (
            process.status() == psutil.STATUS_SLEEPING and processes._a_thread_works(process)
        ):
            assert deadline.left


def test_without_adoption_a_worker_ends_what_bears_its_mark(tmp_path, monkeypatch):
    monkeypatch.setattr(main, "psutil", SimpleNamespace(LINUX=False))
    monkeypatch.setattr(processes, "end_strays", lambda: None)  # they are other tests' here
    env = os.environ | {processes.MARKER: str(tmp_path)}
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as kept:
        os.write(kept.stdin.fileno(), b"up")
        assert kept.stdout.read(2) == b"up"
        main._end_processes(tmp_path)
        assert kept.wait(30) == -signal.SIGKILL
