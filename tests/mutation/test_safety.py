"""Runaways, interruptions, flaky tests, and projects that are installed."""

import os
import signal
import socket
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

from redproof.runners.mutation.trials.processes import MARKER, Meter

WAITS_AT_THE_GATE = """
    import os, socket, subprocess, sys
    from app import first, second

    def test_first():
        assert first() == 1

    def test_second():
        if second() != 3:
            subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"],
                             start_new_session=True)
            gate = socket.create_connection(("127.0.0.1", {port}))
            gate.recv(1)
            assert False
"""


def left_behind(project):
    found = []
    for process in psutil.process_iter(["environ"]):
        variables = process.info["environ"] or {}
        if variables.get("TMPDIR", "").startswith(str(project.temp)) or variables.get(
            MARKER, ""
        ).startswith(str(project.temp)):
            found.append(process)
    return found


@pytest.fixture
def held(project):
    """A run that stands still in its second mutant, which has started a detached child."""
    with socket.create_server(("127.0.0.1", 0)) as gate:
        gate.settimeout(120)
        project.write(
            {
                "app.py": "def first():\n    return 1\n\ndef second():\n    return 3\n",
                "test_app.py": WAITS_AT_THE_GATE.format(port=gate.getsockname()[1]),
            }
        )
        before = project.files()
        run = project.start("mutate", "--jobs=1", "--exact")  # no shortcut would wait there
        with gate.accept()[0]:
            yield run
        assert project.files() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_no_process_and_keeps_its_verdicts(project, held, number):
    os.killpg(held.pid, number)
    assert "interrupted with 1 mutant to go" in project.finish(held, 130)
    assert left_behind(project) == []
    assert list(project.temp.iterdir()) == []
    assert project.statuses() == {("1", "2"): "Killed", ("3", "4"): "Pending"}


def test_a_killed_run_is_cleaned_up_by_its_workers(project, held):
    processes = left_behind(project)
    os.killpg(held.pid, signal.SIGKILL)
    project.finish(held, -signal.SIGKILL)  # the worker holds the pipe until it has ended
    assert len(processes) >= 4
    assert left_behind(project) == []
    assert list(project.temp.iterdir()) == []


@pytest.mark.parametrize(
    ("runaway", "limit"),
    [
        ("[b'x' * size for _ in iter(int, 1)]", "memory"),
        pytest.param("signal.pause()", "time", marks=pytest.mark.thorough),
    ],
    ids=["memory", "time"],
)
def test_a_runaway_is_stopped_with_its_whole_tree(project, runaway, limit):
    project.write(
        {
            "app.py": "def calm():\n    return True\n",
            "test_app.py": f"""
                import subprocess, sys
                from app import calm

                def test_calm():
                    if not calm():
                        code = "import signal; size = 50_000_000; " + {runaway!r}
                        subprocess.run([sys.executable, "-c", code], start_new_session=True)
            """,
        }
    )
    project.mutate()
    (mutant,) = project.mutants()
    assert (mutant.status, mutant.reason) == (
        "Timeout",
        f"ran away in {limit} in test_app.py::test_calm",
    )
    assert left_behind(project) == []


def test_waiting_for_a_core_is_not_running_away():
    spin = [sys.executable, "-c", "print(flush=True)\nwhile True: pass"]
    with subprocess.Popen(spin, stdout=subprocess.PIPE) as busy:
        busy.stdout.readline()
        starved, blocked = Meter(), Meter()
        starved.sample([busy.pid], elapsed=10)
        blocked.sample([], elapsed=10)
        busy.kill()
    assert (starved.seconds, blocked.seconds) == (1, 10)


@pytest.mark.parametrize("fails", ["runs % 2 == 0", "runs > 2 and runs % 3 == 0", "runs == 1"])
def test_a_flaky_test_never_counts_as_a_kill(project, fails):
    project.write(
        {
            "app.py": "def big(n):\n    return n > 10 + 1 + 2\n\ndef up(n):\n    return n + 7\n",
            "test_app.py": f"""
                from app import big, up

                def test_up():
                    assert up(1) == 8

                def test_flaky():
                    with open({str(project.scratch / "runs")!r}, "a") as file:
                        file.write(".")
                        runs = file.tell()
                    assert big(100)
                    assert not ({fails})
            """,
        }
    )
    output = project.mutate(exit=1)
    assert "Flaky, so never counted as a kill: test_app.py::test_flaky" in output
    assert {(m.inside("n + 7"), m.status) for m in project.mutants()} == {
        (True, "Killed"),
        (False, "RuntimeError"),
    }


def test_a_mutant_that_kills_its_worker_has_no_verdict(project):
    project.write(
        {
            "app.py": "def calm():\n    return True\n\ndef one():\n    return 1\n",
            "test_app.py": """
                import psutil
                from app import calm, one

                def test_calm():
                    if not calm():
                        parents = psutil.Process().parents()
                        worker = next(p for p in parents if p.cmdline()[-2].endswith(".workers"))
                        worker.kill()
                        worker.wait()

                def test_one():
                    assert one() == 1
            """,
        }
    )
    project.mutate(exit=1)
    assert project.statuses() == {("True", "False"): "RuntimeError", ("1", "2"): "Killed"}
    assert list(project.temp.iterdir()) == []


FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {path!r})
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("way", ["path file", "finder", "link", "plain copy"])
def test_an_install_does_not_lead_back_to_unmutated_code(project, way):
    project.write(
        {
            "code/shop/__init__.py": "def price():\n    return 5\n",
            "test_shop.py": """
                import subprocess, sys

                def test_isolated_child(tmp_path):
                    command = [sys.executable, "-I", "-c", "import shop; assert shop.price() == 5"]
                    subprocess.run(command, env={}, cwd=tmp_path, check=True)

                def test_console_script():
                    subprocess.run(["shop"], check=True)
            """,
        }
    )
    prefix, module = project.scratch / "env", project.root / "code/shop/__init__.py"
    venv.create(prefix, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    (site / "ours.pth").write_text(
        f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    )
    if way == "path file":
        (site / "shop.pth").write_text(str(project.root / "code"))
    elif way == "finder":
        (site / "shop_finder.py").write_text(FINDER.format(path=str(module)))
        (site / "shop.pth").write_text("import shop_finder")
    elif way == "link":
        (site / "shop").symlink_to(module.parent)
    else:
        (site / "shop").mkdir()
        (site / "shop/__init__.py").write_bytes(module.read_bytes())
    (prefix / "bin/shop").write_text(f"#!{prefix}/bin/python\nimport shop\nshop.price()\n")
    (prefix / "bin/shop").chmod(0o755)
    project.command[0] = str(prefix / "bin/python")
    project.environment["PATH"] = f"{prefix}/bin{os.pathsep}{os.environ['PATH']}"
    project.mutate("code")
    (mutant,) = project.mutants()
    assert (mutant.status, len(mutant.covered_by)) == ("Killed", 2)
