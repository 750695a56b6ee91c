"""What `python -m pytest` does, with our plugins."""

import atexit
import os
import sys
import threading

import pytest

from . import randomness, wire
from .driver import Driver


def main(orders: int, events: int) -> None:
    for descriptor in (orders, events):
        os.set_inheritable(descriptor, False)
    line = wire.Line(orders, events)
    launch = line.receive()
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *launch.args]
    randomness.fix()
    driver = Driver(launch, line)
    driver.wait_at(wire.START)
    code = pytest.main(launch.args, driver.plugins)
    # The interpreter's own exit, without its slow freeing of every object. A thread that a
    # mutant left running must hang us as it would hang pytest.
    vars(threading)["_shutdown"]()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
