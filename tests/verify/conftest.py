"""Tiny projects, with a build back end of their own, so that no test needs an index."""

import contextlib
import io
import json
import os
import runpy
import subprocess
import textwrap
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from redproof.runners.cli import main
from redproof.runners.verify.environment import CleanEnvironment
from redproof.runners.verify.work import Work

BACKEND = """
import tarfile, tomllib, zipfile
from pathlib import Path

METADATA = "Metadata-Version: 2.2\\nName: app\\nVersion: 1\\n"
TABLE = tomllib.loads(Path("pyproject.toml").read_text())

def build_sdist(folder, config_settings=None):
    Path("PKG-INFO").write_text(METADATA)
    with tarfile.open(Path(folder, "app-1.tar.gz"), "w:gz") as sdist:
        sdist.add(".", "app-1")
    return "app-1.tar.gz"

def build_wheel(folder, config_settings=None, metadata_directory=None):
    scripts = "".join(f"{k} = {v}\\n" for k, v in TABLE["project"].get("scripts", {}).items())
    info = {
        "METADATA": METADATA + TABLE["project"].get("metadata", ""),
        "WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        "entry_points.txt": "[console_scripts]\\n" + scripts + TABLE["project"].get("entries", ""),
        "RECORD": "",
    }
    with zipfile.ZipFile(Path(folder, "app-1-py3-none-any.whl"), "w") as wheel:
        for path in [*Path().glob("app/*.py"), *Path().glob("src/**/*.*")]:
            wheel.write(path, str(path).removeprefix("src/"))
        for name, text in info.items():
            wheel.writestr(f"app-1.dist-info/{name}", text)
    return "app-1-py3-none-any.whl"
"""
HEAD = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["tools"]

[project]
name = "app"
version = "1"
"""


@dataclass
class Run:
    root: Path
    code: int
    printed: str

    @property
    def receipt(self):
        return json.loads((self.root / ".redproof/receipt.json").read_bytes())

    def stage(self, name):
        stages = self.receipt["stages"] + self.receipt["real_provider_stages"]
        return next(stage for stage in stages if stage["name"] == name)

    def verdict(self, name):
        stage = self.stage(name)
        return stage["result"], "\n".join(stage["reasons"])


class Project:
    def __init__(self, root, files, settings=""):
        self.root = root.resolve()
        self.write({"pyproject.toml": HEAD + textwrap.dedent(settings)})
        self.write({"tools/backend.py": BACKEND, **files})

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text), "utf-8")

    def git(self, *words):
        who = ("-c", "user.name=n", "-c", "user.email=n@example.org", "-c", "commit.gpgsign=false")
        done = subprocess.run(["git", *who, *words], cwd=self.root, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def commit(self):
        for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
            self.git(*words)

    def verify(self, *words):
        printed = io.StringIO()
        with (
            contextlib.chdir(self.root),
            contextlib.redirect_stdout(printed),
            contextlib.redirect_stderr(printed),
        ):
            code = main(["verify", *words])
        return Run(self.root, code, printed.getvalue())


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    return lambda files=(), settings="": Project(tmp_path / "app", dict(files), settings)


@pytest.fixture
def unzipped(monkeypatch):
    """Build in this process and install by unzipping, to spare seconds. Gives pip's arguments."""
    tool, asked = Work.tool, []

    def build(work, module, *arguments, cwd, **options):
        if module != "build":
            return tool(work, module, *arguments, cwd=cwd, **options)
        (out := Path(arguments[-2].removeprefix("--outdir="))).mkdir()
        with contextlib.chdir(arguments[-1]):
            runpy.run_path("tools/backend.py")["build_wheel"](out)
        return work.run(["true"], cwd, {})

    def install(environment, work, *arguments, cwd):
        asked.append([os.path.basename(word) for word in arguments])
        with zipfile.ZipFile(environment.wheel.path) as wheel:
            wheel.extractall(environment.site)
        work.run(["true"], cwd, {})

    monkeypatch.setattr(Work, "tool", build)
    monkeypatch.setattr(CleanEnvironment, "install", install)
    return asked
