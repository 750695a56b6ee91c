import sys
import textwrap

import pytest

from redproof.injectors.crash import unsupported

PRELUDE = """
import os
from pathlib import Path

def sync(path):
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)
"""


@pytest.fixture
def folder(tmp_path):
    """A folder to sweep. A test that asks for it needs the tracer."""
    if sys.platform != "linux":
        pytest.skip(unsupported())
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def python():
    """The command that runs some source, with `os`, `Path` and `sync` at hand."""
    return lambda source: [sys.executable, "-IS", "-c", PRELUDE + textwrap.dedent(source)]


@pytest.fixture
def listing():
    """What a folder holds: the text of a file, the target of a link, or None."""

    def describe(path):
        if path.is_symlink():
            return f"-> {path.readlink()}"
        return path.read_text() if path.is_file() else None

    return lambda root: {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}
