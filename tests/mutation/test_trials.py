"""A worker's pytest processes, when something goes wrong around them."""

import contextlib
import fcntl
import os
import subprocess
from array import array
from subprocess import PIPE
from types import SimpleNamespace

import psutil
import pytest

from redproof.runners.checkout.copy import Copy
from redproof.runners.checkout.interpreter import find_interpreter
from redproof.runners.guest import wire
from redproof.runners.mutation.model import calls
from redproof.runners.mutation.model.reach import Reach
from redproof.runners.mutation.mutants.tree import read_source
from redproof.runners.mutation.reach.first_pass import FirstPass
from redproof.runners.mutation.trials import processes
from redproof.runners.mutation.trials.stack import DismissedError
from redproof.runners.mutation.trials.trials import Trials
from redproof.runners.mutation.workers import __main__ as worker

COLLECTED = wire.Advance(wire.TESTS)


@pytest.fixture
def start(small, monkeypatch):
    monkeypatch.setattr(os, "environ", small.environment)
    monkeypatch.setattr(processes, "strays", list)  # our other children are not a worker's
    with contextlib.ExitStack() as cleanup:

        def started(number=0):
            (home := small.scratch / "home").mkdir()
            controller, started.hang_up = os.pipe()
            root = small.root
            load = calls.Load(
                {"app.py": read_source(root, "app.py")}, [], find_interpreter(root, None)
            )
            trials = Trials(Copy(root, home), calls.Open("", number, 2), load, controller, print)
            cleanup.callback(trials.close)
            trials.brief(Reach([FirstPass(trials, (0, 1)).run()]))
            return trials

        yield started


def test_a_run_is_repeated_if_the_copy_was_not_yet_fit_for_it(start, monkeypatch):
    trials, valid = start(), [True, False] * 2
    monkeypatch.setattr(trials.copy, "restore", lambda _: valid.pop())
    assert trials.plain({}, wire.Run(plain=True)).passed
    assert trials.short(COLLECTED, {}, wire.Run([0])).passed
    assert valid == []
    valid.append(True)


def test_a_stop_that_pytest_does_not_reach_is_refused_and_not_tried_again(start):
    trials = start()
    (trials.copy.root / "conftest.py").write_text("raise SystemExit")
    for _ in range(2):  # by the second time the copy has been put back
        assert "does not get as far" in trials.short(COLLECTED, {}, wire.Run([0])).refusal
    assert trials.short(wire.Advance(wire.START), {}, wire.Run([0])).passed


def test_a_worker_that_waits_for_its_turn_can_be_dismissed(start, small):
    small.edit(
        "test_app.py",
        "    assert fits",
        f"    open({str(small.scratch / 'x')!r}, 'w')\n    assert fits",
    )
    trials = start()
    assert trials.reach.exclusive_tests == {1}
    assert trials.short(COLLECTED, {}, wire.Run([1])).passed
    fcntl.flock(lock := os.open(small.root, os.O_RDONLY), fcntl.LOCK_EX)
    assert trials.short(COLLECTED, {}, wire.Run([0])).passed
    os.close(start.hang_up)
    with pytest.raises(DismissedError):
        trials.short(COLLECTED, {}, wire.Run([1]))
    os.close(lock)


USES = """
    import os, sys, pytest

    @pytest.mark.parametrize(
        ("event", "place"),
        [
            ("socket.bind", ("", 40000)),
            ("socket.bind", ("can0",)),
            ("socket.bind", ("", 40001)),
            ("socket.connect", "/run/database.sock"),
            ("socket.connect", ("localhost", 5432)),
        ],
    )
    def test_socket(event, place):
        sys.audit(event, None, place)

    def test_reads_beside_the_project():
        pytest.raises(FileNotFoundError, open, "../beside.txt")
"""


def test_a_fixed_port_needs_a_turn_and_one_that_was_asked_for_does_not(start, small):
    small.write({"test_app.py": USES, "test_b.py": "import pytest\npytest.importorskip('gone')"})
    reach = start().reach
    assert (reach.exclusive_tests, reach.skipped_files) == ({0, 4}, ["test_b.py"])
    assert str(small.root.resolve().parent / "beside.txt") in reach.opened


ODD_TESTS = """
    import os, signal, pytest

    @pytest.fixture(scope="module")
    def fragile():
        yield
        assert not os.path.exists("break")

    def test_name(request):
        assert request.config.workerinput["workerid"] == os.environ["PYTEST_XDIST_WORKER"] == "gw1"

    def test_holds(fragile):
        if os.path.exists("arm"):
            open("break", "w")

    def test_forks():
        if os.path.exists("arm") and not os.fork():
            return

    def test_is_interrupted():
        if os.path.exists("arm"):
            signal.raise_signal(signal.SIGURG)

    def test_exits():
        if os.path.exists("arm"):
            pytest.exit("now", 7)

    def test_skips():
        if os.path.exists("arm"):
            pytest.skip()
"""


def test_each_way_in_which_a_test_can_end_is_told_apart(start, small):
    small.write({"test_app.py": ODD_TESTS, "test_more.py": "import app\ndef test_last(): pass"})
    trials = start(1)

    def trouble(*tests, **order):
        trials.end_reuse()
        trials.short(COLLECTED, {}, wire.Run([0]))
        (trials.copy.root / "arm").touch()
        found = trials.short(COLLECTED, {}, wire.Run(tests, **order)).trouble
        return found and (found.kind, found.test)

    assert trouble(0, 2) is None
    assert trouble(1, 6) == (wire.FAILED, 1)
    assert trouble(1, stay=True, renew=True) is None
    assert not trials.is_reused
    assert [trouble(test) for test in (3, 4, 5)] == [("stalled", 3), ("failed", 4), ("skipped", 5)]
    (trials.copy.root / "arm").touch()
    assert trials.short(COLLECTED, {}, wire.Run([1], stay=True)).passed
    assert not trials.short(COLLECTED, {}, wire.Run([6], stay=True)).done.stayed
    trials.know(wire.Know([("test_gone.py::test_it", 0)], set(), [b""]))
    assert "was not collected" in trials.short(COLLECTED, {}, wire.Run([0])).refusal


@pytest.mark.parametrize("probed", [{}, {"/copy/app.py": (256, array("i", [256]).tobytes())}])
def test_a_file_that_the_tests_python_reads_otherwise_is_left_to_the_second_look(small, probed):
    trials = SimpleNamespace(
        **dict.fromkeys(["marks", "log"]),
        copy=SimpleNamespace(root="/copy"),
        interpreter=SimpleNamespace(version=(3, 0)),
        sources={"app.py": read_source(small.root, "app.py")},
    )
    files, size = FirstPass(trials, (0, 1))._layout(wire.Probed(probed, {}))
    first, marks = files["app.py"]
    assert (set(marks), first + len(marks)) == ({wire.UNPROBED}, size)


def test_where_orphans_are_not_adopted_they_are_found_by_their_variable(monkeypatch):
    ended = []
    monkeypatch.setattr(psutil, "LINUX", False)
    monkeypatch.setattr(processes, "end_marked", ended.append)
    worker._end_processes("/home")
    assert ended == ["/home"]


def test_only_a_process_that_bears_the_workers_variable_is_ended(tmp_path):
    def started(home):
        command = ["sh", "-c", "echo; read line"]
        variables = os.environ | {processes.MARKER: str(home)}
        process = subprocess.Popen(command, env=variables, stdin=PIPE, stdout=PIPE)
        process.stdout.readline()
        return process

    with started(tmp_path) as ours, started(tmp_path / "other") as other:
        processes.end_marked(str(tmp_path))
        assert (ours.wait(), other.poll()) == (-9, None)
