import sys
import textwrap

import pytest

from redproof.injectors.crash import runs, unsupported
from redproof.injectors.process import process
from redproof.injectors.supervisor.client import SupervisorClient
from redproof.injectors.supervisor.messages import KillAll

PRELUDE = """
import os

def put(path, text):
    with open(path, "w") as file:
        file.write(text)

def sync(path):
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)
"""


class LastingSupervisor(SupervisorClient):
    def close(self):
        self.ask(KillAll())


@pytest.fixture(scope="module")
def supervisor():
    """To start a supervisor costs more than most sweeps do, so a file's sweeps share one."""
    lasting = LastingSupervisor()
    yield lasting
    SupervisorClient.close(lasting)


@pytest.fixture
def one_supervisor(supervisor, monkeypatch):
    """Also for processes, in a test that has one at a time and does not look at their end."""
    monkeypatch.setattr(process, "SupervisorClient", lambda: supervisor)


@pytest.fixture
def folder(tmp_path, supervisor, monkeypatch):
    """A folder to sweep. A test that asks for it needs the tracer."""
    monkeypatch.setattr(runs, "SupervisorClient", lambda: supervisor)
    if sys.platform != "linux":
        pytest.skip(unsupported())
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def python():
    """The command that runs some source, with `os`, `put` and `sync` at hand."""
    return lambda source: [sys.executable, "-IS", "-c", PRELUDE + textwrap.dedent(source)]


@pytest.fixture
def listing():
    """What a folder holds: the text of a file, the target of a link, or None."""

    def describe(path):
        if path.is_symlink():
            return f"-> {path.readlink()}"
        return path.read_text() if path.is_file() else None

    return lambda root: {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}
