"""The parts of the harness that need no pytest session."""

import argparse
import importlib
import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest

from redproof.runners.mutation.harness import forks, internals, plugin, wire
from redproof.runners.mutation.harness.swap import LiveFunctions, children


def output_of(script):
    """It ends only when the last process that holds it has."""
    return subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)


@pytest.mark.parametrize(
    ("given", "fixed"),
    [(("default", "default:77"), (1, "default:1")), ((5, "6"), (5, "6"))],
)
def test_a_shuffle_is_the_same_in_every_process_and_keeps_the_users_seed(given, fixed):
    options = argparse.Namespace(randomly_seed=given[0], random_order_seed=given[1])
    internals.tame_options(options, "/temp")
    assert tuple(vars(options).values()) == fixed


def test_a_plugin_may_fail_a_test_with_no_words():
    assert plugin._message(SimpleNamespace(longrepr="")) == ""


def test_a_library_that_imports_the_project_is_not_loaded_ahead(project, monkeypatch):
    project.write({"app/shop.py": "", "lib/plain.py": "import space", "lib/space/data": ""})
    project.write({"lib/needy.py": "try:\n    import shop\nexcept ImportError:\n    pass"})
    for folder in ("app", "lib"):
        monkeypatch.syspath_prepend(project.root / folder)
    importlib.invalidate_caches()
    launch = wire.Launch([], str(project.root / "app"), "", [], 0, preload=("needy", "plain"))
    forks.preload(launch)
    loaded = [name for name in ("shop", "needy", "plain", "space") if sys.modules.pop(name, None)]
    assert loaded == ["plain", "space"]


ORPHAN = """
import os, psutil, types
from redproof.runners.mutation.harness import forks, wire

worker, (requests, ours), (began, say) = os.getpid(), os.pipe(), os.pipe()
wire.send(ours, wire.Request())
if os.fork():
    os.read(began, 1)
    os._exit(0)
outlet = types.SimpleNamespace(send=lambda event: print(type(event).__name__, flush=True))
forks.serve(requests, outlet, "", seeded=False)
os.write(say, b"x")
while psutil.Process(os.getppid()).ppid() == worker:
    os.sched_yield()
"""


def test_a_server_whose_worker_has_died_makes_no_more_forks():
    assert output_of(ORPHAN).split() == ["Ready", "Began", "Exited"]


LATE_CLOCK = """
import sys, time, types, freezegun.api
from redproof.runners.mutation.harness.freezes import speed_up_freezegun

library = sys.modules["library"] = types.ModuleType("library")
speed_up_freezegun("/project", fill_cache=True)
for _ in range(2):
    with freezegun.freeze_time():
        pass
print("library" in dict(freezegun.api.sys.modules.items()), freezegun.api.sys.path is sys.path)
library.time = time.time
for _ in range(2):
    with freezegun.freeze_time("1970-01-02"):
        print(library.time())
"""


def test_a_library_that_gains_a_clock_is_frozen_though_it_was_hidden_from_freezegun():
    assert output_of(LATE_CLOCK).split() == ["False", "True", "86400.0", "86400.0"]


FUNCTIONS = """\
def plain():
    return 1
def counter():
    yield 1
def outer(a, b):
    return lambda: a
RUNNING, CLOSURE = counter(), outer(1, 2)
"""


def test_only_a_function_that_would_act_as_if_imported_anew_is_swapped(tmp_path):
    (path := tmp_path.resolve() / "app.py").write_text(FUNCTIONS)
    names, live = runpy.run_path(str(path)), LiveFunctions([str(path)])
    mutated = FUNCTIONS.replace(" 1\n", " 2\n").replace(": a", ": b")
    plain, counter, outer = children(compile(mutated, path, "exec"))

    def apply(name, line, place, code):
        return live.apply(wire.Swap(str(path), name, (line, line + 1), [(place, code)]))

    assert not apply("counter", 3, (), counter)
    assert not apply("outer", 5, (0,), children(outer)[0])
    assert live.apply(wire.Swap(str(tmp_path / "not_loaded.py"), "plain", (1, 2), [((), plain)]))
    assert names["plain"]() == 1
    assert apply("plain", 1, (), plain)
    assert (names["plain"](), next(names["counter"]()), names["CLOSURE"]()) == (2, 1, 1)
    live.undo()
    assert names["plain"]() == 1
