"""Every `python` block of the manual is a pytest file that passes. Fragments are fenced `py`."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"^( *)```python *\n(.*?)^\1``` *$", re.MULTILINE | re.DOTALL)
# The SDKs are many objects, which each collection of garbage would walk through.
CONFTEST = """
import gc
gc.disable()
def pytest_collection_finish():
    gc.freeze()
    gc.enable()
"""


def examples(text):
    """The blocks of a page, by the number of their first line."""
    return {
        text.count("\n", 0, block.start(2)) + 1: textwrap.dedent(block[2])
        for block in BLOCK.finditer(text)
    }


def problems(pages, folder):
    """Run the pages' blocks in one pytest, outside this project, and say which are wrong."""
    files = {}
    for page, text in pages.items():
        for line, code in examples(text).items():
            name = files[page, line] = re.sub(r"\W", "_", f"test_{page}_{line}") + ".py"
            # Padded, so that a traceback gives the line of the page.
            (folder / name).write_text("\n" * (line - 1) + code, encoding="utf-8")
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "conftest.py").write_text(CONFTEST)
    # Hypothesis takes seconds to make the tables that it keeps there.
    env = {"HYPOTHESIS_STORAGE_DIRECTORY": str(DOCS.parent / ".hypothesis"), **os.environ}
    command = [sys.executable, "-m", "pytest", "-q", "-rA", "--continue-on-collection-errors"]
    command += ["--disable-plugin-autoload", "-p", "redproof", f"--basetemp={folder / 'tmp'}"]
    run = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    output = run.stdout + run.stderr
    assert run.returncode in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED), output
    good = "PASSED" if sys.platform == "linux" else "PASSED|SKIPPED"
    found = {}
    for place, name in files.items():
        if re.search(f"^(FAILED|ERROR) {name}", output, re.MULTILINE):
            found[place] = "failed"
        elif not re.search(f"^({good}) .*{name}", output, re.MULTILINE):
            found[place] = "has no test that passed"
    return found, output


@pytest.mark.thorough
def test_the_examples_pass_and_planted_faults_do_not(tmp_path):
    pages = {page.stem: page.read_text(encoding="utf-8") for page in sorted(DOCS.glob("*.md"))}
    assert any(map(examples, pages.values()))
    pages["failing"] = "# Title\n\n```python\ndef test_it():\n    assert 1 == 2\n```\n"
    pages["idle"] = (
        "```python\nx = 1\n```\n```py\nnot code\n```\n  ```python\n  def test_it(): pass\n  ```\n"
    )
    found, output = problems(pages, tmp_path)
    assert found == {("failing", 4): "failed", ("idle", 2): "has no test that passed"}, output
    assert "test_failing_4.py:5: AssertionError" in output
