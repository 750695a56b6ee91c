import os
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest

from redproof.fixtures.repro import Repro
from redproof.runners.cli import main

HEAD = 'version = 1\ntitle = "It fails"\n'


@pytest.fixture
def careless(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    return str(Path(__file__).parent / "subjects" / "careless.py")


@pytest.fixture
def parse():
    return lambda text: Repro.parse(tomllib.loads(HEAD + textwrap.dedent(text)), "r.toml")


@pytest.fixture
def write(tmp_path):
    def write(text, name="r.toml"):
        (tmp_path / name).write_text(HEAD + textwrap.dedent(text), "utf-8")
        return name

    return write


@pytest.fixture
def repro(tmp_path, monkeypatch, capfd):
    """`redproof repro` in an empty folder: its exit code, and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        code = main(["repro", *map(str, words)])
        return code, "".join(capfd.readouterr())

    return run


class History:
    """The git project in the working folder."""

    def git(self, *words):
        author = ["-c", "user.name=a", "-c", "user.email=a@b"]
        subprocess.run(["git", *author, *words], check=True, capture_output=True)

    def put(self, files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(textwrap.dedent(text))

    def commit(self, files, subject="A change"):
        self.put(files)
        self.git("add", "--all")
        self.git("commit", "--message", subject)


@pytest.fixture
def history(repro, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    (history := History()).git("init")
    return history


@pytest.fixture
def check(repro, history, monkeypatch):
    """`redproof repro check` on the last two commits."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(file, *more, times=1, mutate=False):
        words = ["--broken", "HEAD~", "--fixed", "HEAD", "--times", times]
        return repro("check", file, *words, *["--no-mutate"] * (not mutate), *more)

    return run
