import sys
import textwrap
from contextlib import ExitStack
from pathlib import Path

import pytest

from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.trial import Trial

# Run only when named. Once imported, the frameworks slow every fork and garbage collection.
collect_ignore = ["frameworks"]


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    """Loading a target's file adds its folder."""
    monkeypatch.setattr(sys, "path", [*sys.path])


@pytest.fixture
def subjects():
    return Path(__file__).parent / "subjects"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(textwrap.dedent(text), "utf-8")
        return str(tmp_path / name)

    return write


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(Trial(load_target(str(name)), tmp_path / "trial"))
