import os

import app


def test_hold():
    app.hold("a")


def test_export():
    app.export("TRAP_VARIABLE")


def test_scribble():
    app.scribble("pipe")


def test_all_is_tidy():
    assert not app.busy
    assert "TRAP_VARIABLE" not in os.environ
    assert not os.path.exists("pipe")
