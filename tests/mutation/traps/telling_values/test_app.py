import subprocess
import sys

import app
import pytest

EARLY = app.at_import(10)
PAUSED = app.paused([0, 60])
FIRST = next(PAUSED)
SEEN = []


class Level(int):
    def __le__(self, other):
        return False


@pytest.fixture(scope="module")
def shared():
    return [app.in_a_fixture(30)]


def test_far_from_every_limit(shared):
    for function in (app.at_import, app.in_a_child, app.in_a_fixture, app.in_an_error):
        assert function(0)


def test_import():
    assert EARLY is False


def test_child():
    code = "import app; print(app.in_a_child(20))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_fixture(shared):
    assert shared == [False]


def test_error():
    with pytest.raises(TypeError, match="'<' not supported"):
        app.in_an_error(None)


def test_subclass():
    assert app.in_a_subclass(Level(0))


def test_generator():
    assert (FIRST, next(PAUSED)) == (True, False)


def test_leaves_an_answer():
    assert app.through_state(70, SEEN) is None


def test_reads_it():
    app.through_state(0, SEEN)
    assert SEEN == [False, True]
