"""What a test leaves behind shows in the digest, even where the garbage collector sees nothing."""

import array
import decimal
import functools
import io
import itertools
import logging
import queue
import random
import sqlite3
import subprocess
import sys
import threading
import weakref
from types import ModuleType, SimpleNamespace

import pytest

from redproof.runners.mutation.harness import objects, state, wire
from redproof.runners.mutation.harness.objects import Objects
from redproof.runners.mutation.harness.state import UNKNOWN, State


def like_numpys_array():
    data = bytearray(1)
    methods = {"tobytes": lambda _: bytes(data), "fill": lambda _, byte: data.__setitem__(0, byte)}
    return type("ndarray", (), {"__module__": "numpy", **methods})()


def two_steps():
    yield
    yield


HIDDEN = {
    "array": (lambda: array.array("b"), lambda it: it.append(1)),
    "bytearray": (bytearray, lambda it: it.append(1)),
    "bytes in memory": (io.BytesIO, lambda it: it.write(b"a")),
    "counter": (itertools.count, next),
    "database": (lambda: sqlite3.connect(":memory:"), lambda it: it.close()),
    "decimal context": (decimal.Context, lambda it: setattr(it, "prec", 3)),
    "generator": (two_steps, next),
    "iterator": (lambda: iter(range(2)), next),
    "lock": (threading.Lock, lambda it: it.acquire()),
    "logger": (lambda: logging.Logger("a"), lambda it: it.addHandler(logging.NullHandler())),
    "numpy array": (like_numpys_array, lambda it: it.fill(1)),
    "queue": (queue.SimpleQueue, lambda it: it.put(1)),
    "random": (random.Random, lambda it: it.random()),
    "re-entrant lock": (threading.RLock, lambda it: it.acquire()),
    "text in memory": (io.StringIO, lambda it: it.write("a")),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_a_hidden_change_is_seen_once(name):
    make, change = HIDDEN[name]
    item, seen = make(), Objects("/project/")
    seen.changes([item])
    assert not seen.changes([])
    change(item)
    assert seen.changes([])
    assert not seen.changes([])


def test_the_same_change_has_the_same_words_wherever_its_objects_lie():
    def words_after(change):
        owners = [set(), set()]
        kept = [owners, functools.lru_cache(2)(abs)]
        seen = Objects("/project/")
        seen.changes([kept])
        change(kept)
        alive.append(kept)
        return seen.changes([])

    def fill(kept):
        kept[1](1)
        kept += object(), weakref.ref(kept[0][0])

    alive = []
    assert words_after(fill) == words_after(fill) != []
    first, second = (words_after(lambda it, n=n: it.append(weakref.ref(it[0][n]))) for n in (0, 1))
    assert first != second


def test_a_class_may_have_any_module():
    assert ".Odd" in Objects("/project/").changes([type("Odd", (), {"__module__": None})()])


def test_only_a_closed_file_is_an_iterator_whose_place_is_known():
    def are_all_seen(item):
        seen = Objects("/project/")
        seen.changes([item])
        return seen.are_all_seen()

    with io.StringIO() as file:
        assert not are_all_seen(file)
    assert are_all_seen(file)
    assert not are_all_seen(itertools.repeat(1))


@pytest.fixture
def process(project, monkeypatch):
    """Its modules, and its state. The threads and children of earlier tests do not count."""
    modules = {name: ModuleType(name) for name in "ab"}
    system = SimpleNamespace(modules=modules, path=[], _current_frames=dict, getrecursionlimit=int)
    monkeypatch.setattr(state, "sys", system)
    monkeypatch.setattr(state, "has_children", lambda: False)
    launch = wire.Launch([], str(project.root), str(project.temp), [], wire.NOWHERE)
    return SimpleNamespace(modules=modules, digest=State(launch, seeded=False).digest)


def test_a_temporary_file_counts_only_if_another_test_could_guess_its_name(project, process):
    process.digest()  # pytest has named the new phase in the environment
    (project.temp / "tmpa1b2").write_text("a")
    assert not process.digest()
    for text in "ab":
        (project.temp / "cache").write_text(text)
        assert process.digest()
    assert not process.digest()


def test_every_change_to_the_projects_files_counts(project, process):
    process.digest()
    folder, file = project.root / "new", project.root / "new/file"
    for change in (folder.mkdir, file.touch, lambda: file.write_text("a"), file.unlink):
        change()
        assert process.digest()
        assert not process.digest()


def test_a_module_that_takes_the_place_of_others_is_watched(project, process, monkeypatch):
    process.modules.clear()
    app = process.modules["app"] = ModuleType("app")
    app.__file__, app.seen = str(project.root / "app.py"), []
    process.digest()
    app.seen.append(1)
    assert process.digest() not in ("", UNKNOWN)

    app.seen += ([[]] for _ in range(2))
    monkeypatch.setattr(objects, "MAX_OBJECTS", 0)
    assert process.digest() == UNKNOWN


@pytest.mark.parametrize("version", [(3, 12), (3, 13)])
def test_a_child_is_seen_on_macos_too(monkeypatch, version):
    if sys.platform == "darwin" and version > sys.version_info:
        pytest.skip("needs waitid")
    monkeypatch.setattr(state, "sys", SimpleNamespace(platform="darwin", version_info=version))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE):
        assert state.has_children()
