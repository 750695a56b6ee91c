import inspect
import subprocess
import sys
import types

import app

STEPS = app.counted()
COPY = types.FunctionType(app.copied.__code__, {}, argdefs=(0,))


def test_call():
    assert app.called(0) == (0, 1, 2)
    assert (app.Box().put(), app.Box().take()) == (9, 10)


def test_signature():
    assert str(inspect.signature(app.inspected)) == "(level=3)"


def test_generator_made_at_import():
    assert list(STEPS) == [4]


def test_child():
    code = "import app; assert app.shown_by_a_child.__defaults__ == (5,)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_copy_has_its_own_defaults():
    assert COPY() == 0


def test_late_import():
    import late

    assert late.imported_by_a_test() == 8
