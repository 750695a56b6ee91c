"""Follow a walk-through in an empty folder, and compare what it prints with the page.

Its section "Install" is left out: redproof is here already, and no test may need an index.
"""

import os
import re
import subprocess
import sys
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest

PAGES = Path(__file__).parents[2] / "docs" / "walkthroughs"
BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
VARYING = re.compile(r"[\d.]+ s\b|\b[0-9a-f]{12}\b|Python \d.*")
GIT = {f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def commands(page):
    """Each with what it is to print. In that, a line `...` stands for any lines."""
    text = re.sub(r"(?s)## Install\n.*?\n## ", "", page.read_text("utf-8"))
    for kind, block in BLOCK.findall(text):
        if kind == "sh":
            yield block, ""
        else:
            yield from re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block)


def repack(name, folder):
    """The installed package as a wheel."""
    installed = distribution(name)
    with zipfile.ZipFile(folder / f"{name}-{installed.version}-py3-none-any.whl", "w") as wheel:
        for file in installed.files:
            if file.suffix != ".pyc":
                wheel.write(file.locate(), str(file))


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["gate", "release"])
def test_a_walk_through_prints_what_its_page_shows(name, tmp_path, tmp_path_factory):
    wheels = tmp_path_factory.mktemp("wheels")
    for package in ("flit_core", "packaging"):
        repack(package, wheels)
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **GIT}
    env |= {"HOME": str(wheels), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels)}
    env |= {"PIP_CONFIG_FILE": os.devnull, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    for command, shown in commands(PAGES / f"{name}.md"):
        done = subprocess.run(
            ["sh", "-ec", command], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        parts = re.split(r"(?m)^\.\.\.\n", VARYING.sub("", shown))
        printed = VARYING.sub("", done.stdout)
        assert re.fullmatch("(?:.*\n)*".join(map(re.escape, parts)), printed), done
        fails = re.search("The gate fails|Not verified|for other bytes", shown)
        assert done.returncode == bool(fails), done
