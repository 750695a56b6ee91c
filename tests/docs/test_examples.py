"""Every `python` block of the manual is a pytest file that passes. Fragments are fenced `py`."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"^( *)```python *\n(.*?)^\1``` *$", re.MULTILINE | re.DOTALL)


def examples(text):
    """The blocks of a page, by the number of their first line."""
    return {
        text.count("\n", 0, block.start(2)) + 1: textwrap.dedent(block[2])
        for block in BLOCK.finditer(text)
    }


def problems(text, folder):
    """Run a page's blocks in one pytest, outside this project, and say what is wrong."""
    files = {line: f"test_line_{line}.py" for line in examples(text)}
    for line, code in examples(text).items():
        # Padded, so that a traceback gives the line of the page.
        (folder / files[line]).write_text("\n" * (line - 1) + code, encoding="utf-8")
    (folder / "pytest.ini").write_text("[pytest]\n")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-rA", f"--basetemp={folder / 'tmp'}"],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=300,
    )
    if run.returncode not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        return [run.stdout + run.stderr]
    outcomes = "PASSED" if sys.platform == "linux" else "PASSED|SKIPPED"
    return [
        f"the block at line {line} has no test that passed"
        for line, name in files.items()
        if not re.search(f"^({outcomes}) .*{name}", run.stdout, re.MULTILINE)
    ]


PAGES = [page for page in sorted(DOCS.glob("*.md")) if examples(page.read_text(encoding="utf-8"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_pass(page, tmp_path):
    found = problems(page.read_text(encoding="utf-8"), tmp_path)
    assert not found, "\n".join(found)


def test_a_failing_example_is_reported_at_its_line(tmp_path):
    page = "# Title\n\n```python\ndef test_it():\n    assert 1 == 2\n```\n"
    assert "test_line_4.py:5: AssertionError" in problems(page, tmp_path)[0]


def test_an_example_that_tests_nothing_is_reported(tmp_path):
    page = (
        "```python\nx = 1\n```\n```py\nnot code\n```\n  ```python\n  def test_it(): pass\n  ```\n"
    )
    assert problems(page, tmp_path) == ["the block at line 2 has no test that passed"]
