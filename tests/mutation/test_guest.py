"""The parts of the guest that need no pytest session."""

import argparse
import ast
import importlib
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from redproof.runners import guest
from redproof.runners.guest import internals, modules, runner, wire
from redproof.runners.guest.collection import Collection
from redproof.runners.guest.swap import LiveFunctions
from redproof.runners.guest.tracing import Trace


def output_of(script):
    return subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)


@pytest.mark.parametrize("path", sorted(Path(guest.__path__[0]).glob("*.py")), ids=lambda p: p.name)
def test_it_needs_only_python_3_10_and_pytest(path):
    nodes = list(ast.walk(ast.parse(path.read_bytes(), feature_version=(3, 10))))
    names = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    assert {name.partition(".")[0] for name in names} <= {
        *sys.stdlib_module_names,
        "pytest",
        "_pytest",
    }


@pytest.mark.parametrize(
    ("given", "fixed"),
    [(("default", "default:77"), (1, "default:1")), ((5, "6"), (5, "6"))],
)
def test_a_shuffle_is_the_same_in_every_process_and_keeps_the_users_seed(given, fixed):
    options = argparse.Namespace(randomly_seed=given[0], random_order_seed=given[1])
    internals.tame_options(options, "/temp")
    assert tuple(vars(options).values()) == fixed


def test_a_plugin_may_fail_a_test_with_no_words():
    assert runner._message(SimpleNamespace(longrepr="")) == ""


def test_an_import_error_is_told_by_its_cause():
    error = pytest.Collector.CollectError("a long traceback")
    assert internals._describe(SimpleNamespace(value=error)) == "CollectError: a long traceback"
    error.__cause__ = ImportError("no shop")
    assert internals._describe(SimpleNamespace(value=error)) == "ImportError: no shop"


def test_an_unwanted_file_is_not_collected_even_outside_the_rootdir(tmp_path):
    collection = Collection()
    collection.want([("a.py::test", 0)], SimpleNamespace(rootpath=tmp_path, args=["."]))
    wanted, other = (Mock(spec=pytest.File, nodeid=name) for name in ("a.py", "b.py"))
    assert collection.pytest_make_collect_report(wanted) is None
    assert collection.pytest_make_collect_report(other).result == []


def test_the_line_ends_when_the_worker_has_gone():
    (orders, ours), (_, events) = os.pipe(), os.pipe()
    os.write(ours, wire.encode(wire.Began(7)) + wire.encode(wire.Quit())[:-1])
    os.close(ours)
    line = wire.Line(orders, events)
    assert (line.receive(), line.receive()) == (wire.Began(7), None)


def test_a_library_that_imports_the_project_is_not_loaded_ahead(project, monkeypatch):
    project.write({"app/shop.py": "", "lib/plain.py": "import space", "lib/space/data": ""})
    project.write({"lib/needy.py": "try:\n    import shop\nexcept ImportError:\n    pass"})
    for folder in ("app", "lib"):
        monkeypatch.syspath_prepend(project.root / folder)
    importlib.invalidate_caches()
    modules.preload(["needy", "plain"], str(project.root / "app"))
    loaded = [name for name in ("shop", "needy", "plain", "space") if sys.modules.pop(name, None)]
    assert loaded == ["plain", "space"]
    assert modules.file_of(None) == ""


DRAWS = """
import random, tempfile
from redproof.runners.guest import randomness

randomness.fix()
shared, seeded = random.Random(), random.Random(1)
draws = []
for name in "aba":
    randomness.begin_test(name)
    random.seed()
    draws.append((shared.random(), random.Random().random(), random.random()))
assert draws[0] == draws[2] and len({*draws[0], *draws[1]}) == 6
assert seeded.random() == random.Random(1).random()
print(draws, tempfile.mktemp())
"""


def test_generators_that_nobody_seeds_repeat_themselves_but_temporary_names_do_not():
    (first, name), (second, other) = (output_of(DRAWS).rsplit(" ", 1) for _ in range(2))
    assert first == second
    assert name != other


LATE_CLOCK = """
import sys, time, types, freezegun.api
from redproof.runners.guest.freezegun_patch import speed_up_freezegun

library = sys.modules["library"] = types.ModuleType("library")
speed_up_freezegun("/project")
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
def plain(n=1, *, m=1):
    return 1 + n + m
def counter():
    yield 1
def outer(a, b):
    return lambda: a
RUNNING, CLOSURE = counter(), outer(1, 2)
"""


def test_only_a_function_that_would_act_as_if_imported_anew_is_swapped(tmp_path):
    (path := tmp_path.resolve() / "app.py").write_text(FUNCTIONS)
    names, live = runpy.run_path(str(path)), LiveFunctions([str(path)])
    text = FUNCTIONS.replace(" 1", " 2").replace(": a", ": b")

    def apply(name, line, default=None, file=path):
        return live.apply(wire.Swap(str(file), name, (line, line + 1), text, 0, default))

    assert apply("counter", 3) == apply("outer", 5) == "the function cannot be swapped"
    assert apply("plain", 1, file=tmp_path / "other.py") == wire.NOT_LOADED
    assert names["plain"]() == 3
    assert not any(
        [apply("plain", 1), apply("plain", 1, (0, "10")), apply("plain", 1, ("m", "20"))]
    )
    assert (names["plain"](), next(names["counter"]()), names["CLOSURE"]()) == (32, 1, 1)
    live.undo()
    assert names["plain"]() == 3


HYPOTHESIS = """
import types, hypothesis
from hypothesis import given, settings, strategies
from redproof.runners.guest.randomness import fix_hypothesis

drawn = []
@settings(deadline=0.001, max_examples=3)
@given(strategies.integers())
def test(n):
    drawn.append(n)

fix_hypothesis([types.SimpleNamespace(function=test)])
test(), test()
own = test._hypothesis_internal_use_settings
print(drawn[:3] == drawn[3:], own.database, own.deadline, hypothesis.Phase.shrink in own.phases)
"""


def test_hypothesis_draws_the_same_examples_with_no_deadline_and_no_shrinking():
    assert output_of(HYPOTHESIS).split() == ["True", "None", "None", "False"]


def test_a_trace_counts_calls_and_notes_lines_only_in_the_targets():
    def frame(file):
        return SimpleNamespace(
            f_code=SimpleNamespace(co_filename=file, co_firstlineno=3), f_lineno=4
        )

    trace = Trace(modules.Targets(["/app.py"]), with_lines=True)
    assert trace.on_call(frame("/other/app.py")) is None
    trace.on_call(frame("/app.py"))(frame("/app.py"), "line", None)
    assert (trace.calls, trace.lines) == ({("/app.py", 3): 1}, {("/app.py", 4)})


def test_a_limited_trace_that_gives_up_is_not_whole(monkeypatch):
    monkeypatch.setattr("redproof.runners.guest.tracing.MAX_CALLS", 0)
    monkeypatch.setattr("threading.active_count", lambda: 1)
    for limited in (True, False):
        with (trace := Trace(modules.Targets([__file__]), limited=limited)).running():
            (lambda: None)()
        assert (trace.is_whole, bool(trace.calls)) == (not limited, not limited)
