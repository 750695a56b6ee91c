"""The README's two runs, in a copy of this checkout."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.source_text
def test_the_readmes_filter_leaves_pytest_green_and_fails_the_gate(project):
    readme = (CHECKOUT / "README.md").read_text(encoding="utf-8")
    command, shown = re.search(
        r"\$ redproof (mutate -- -k .*?)\n(.*?)```", readme, re.DOTALL
    ).groups()
    for name in ("cases", "fixtures"):
        shutil.copytree(CHECKOUT / name, project.root / name)
    shutil.copy(CHECKOUT / "pyproject.toml", project.root)
    # The copy must be what `redproof.fixtures` imports, as a clone is once it is installed.
    (project.scratch / "redproof").mkdir()
    for name in ("cases", "fixtures"):
        (project.scratch / "redproof" / name).symlink_to(project.root / name)
    project.environment["PYTHONPATH"] = str(project.scratch)
    project.load_plugins()
    output = project.redproof(*shlex.split(command), exit=1)
    lines = [re.sub(r" [\d.]+ s\.$", "", line) for line in shown.splitlines() if line != "..."]
    assert [line for line in lines if line not in output] == []
