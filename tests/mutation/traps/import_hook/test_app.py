import builtins

real = builtins.__import__


def tracking(name, globals=None, *more, **options):
    assert not globals or globals["__name__"]
    return real(name, globals, *more, **options)


builtins.__import__ = tracking
import app

builtins.__import__ = real


def test_one():
    assert app.one() == 1
