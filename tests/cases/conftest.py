import sys
import textwrap
from contextlib import ExitStack
from pathlib import Path

import pytest

from redproof.fixtures.adapters import Target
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

        def start(given):
            target = given if isinstance(given, Target) else load_target(str(given))
            return stack.enter_context(Trial(target, tmp_path / "trial"))

        yield start
