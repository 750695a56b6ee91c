"""The projects that the mutation benchmarks run on, and the environments that they run in.

Nothing of these projects is in this repository: each is downloaded as an sdist. Environments are
filled by uv, which must be installed.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
import threading
import time
import venv
from collections.abc import Container
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

CHECKOUT = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class Subject:
    name: str
    version: str
    source: str
    tests: str
    mutmut_extra: str = ""
    needs: tuple[str, ...] = ()
    """What its maintainers install to test it, besides pytest."""
    module: str = ""
    """The one file to mutate, if not all."""

    @property
    def stem(self) -> str:
        return f"{self.name.replace('-', '_')}-{self.version}"


_PYJWT = Subject("pyjwt", "2.15.1", "jwt", "tests", needs=("cryptography", "pytest<9"))
_STRUCTLOG_NEEDS = "pytest-asyncio", "pytest-randomly", "simplejson", "time-machine"
LIBRARIES = "h11", "itsdangerous", "cachetools", "humanize", "inflection"
SUBJECTS = {
    "h11": Subject("h11", "0.16.0", "h11", "h11/tests", 'do_not_mutate = ["h11/tests/*"]'),
    "itsdangerous": Subject("itsdangerous", "2.2.0", "src", "tests", needs=("freezegun",)),
    "cachetools": Subject("cachetools", "8.0.5", "src", "tests"),
    "humanize": Subject(
        "humanize",
        "4.17.0",
        "src",
        "tests",
        'also_copy = ["scripts/"]\nprocess_isolation = "forkserver"',
        ("freezegun", "pytest-codspeed"),
    ),
    "inflection": Subject("inflection", "0.6.1", "inflection", "test_inflection.py"),
    "pyjwt": _PYJWT,
    "pyjwt-module": replace(_PYJWT, module="jwt/api_jwt.py"),
    "structlog-module": Subject(
        "structlog", "26.1.0", "src", "tests", "", _STRUCTLOG_NEEDS, "src/structlog/processors.py"
    ),
    "django-module": Subject(
        "djangorestframework-simplejwt",
        "5.5.1",
        "rest_framework_simplejwt",
        "tests",
        "",
        ("cryptography", "freezegun", "pytest-cov", "pytest-django", "pyjwt<2.11", "python-jose"),
        "rest_framework_simplejwt/tokens.py",
    ),
}


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    """The largest resident size of any one process."""
    all_megabytes: float
    """The most that all processes held at one time, with shared pages counted once."""
    output: str
    finished: bool


class Workspace:
    """A work folder, with each tool in an environment of its own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self._ready: set[Path] = set()

    def redproof(self, subject: Subject) -> tuple[object, ...]:
        """The command that runs the gate as a tool, from outside the subject's environment."""
        tool = self.environment("redproof", "--reinstall-package=redproof", str(CHECKOUT))
        return tool / "redproof", "mutate", "--jobs=2", f"--python={self.tests(subject)}/python"

    def tests(self, subject: Subject, tool: str = "plain", *packages: str) -> Path:
        """The subject as its maintainers install it, with a tool that must be there too."""
        if not (project := self.folder / subject.stem).exists():
            self.fresh_copy(subject)
        name = f"{subject.name}-{tool}"
        return self.environment(name, "pytest", *subject.needs, f"--editable={project}", *packages)

    def unpacked(self, name: str, version: str) -> Path:
        """Anew, so that the run in it is cold."""
        archives = [self.folder / f"{n}-{version}.tar.gz" for n in (name.replace("-", "_"), name)]
        if not any(map(Path.exists, archives)):
            wanted = "--no-binary", name, f"{name}=={version}"
            _run("pip", "download", "--quiet", "--no-deps", f"--dest={self.folder}", *wanted)
        archive = next(filter(Path.exists, archives))
        project = self.folder / archive.name.removesuffix(".tar.gz")
        shutil.rmtree(project, ignore_errors=True)
        with tarfile.open(archive) as sdist:
            sdist.extractall(self.folder, filter="data")
        return project

    def fresh_copy(self, subject: Subject) -> Path:
        """With settings that all the tools read."""
        project = self.unpacked(subject.name, subject.version)
        only = f'only_mutate = ["{subject.module}"]' if subject.module else ""
        with (project / "pyproject.toml").open("a", encoding="utf-8") as settings:
            settings.write(
                f'\n[tool.mutmut]\nsource_paths = ["{subject.source}"]\n'
                f'pytest_add_cli_args_test_selection = ["{subject.tests}"]\n'
                f"{subject.mutmut_extra}\n{only}\n"
            )
        return project

    def environment(self, name: str, *packages: str) -> Path:
        prefix = self.folder / f"env-{name}"
        if not prefix.exists():
            venv.create(prefix, symlinks=True)
        if prefix not in self._ready:
            _run("uv", "pip", "install", "-q", "--compile-bytecode", f"-p={prefix}", *packages)
            self._ready.add(prefix)
        return prefix / "bin"


def _run(module: str, *arguments: str) -> None:
    subprocess.run([sys.executable, "-m", module, *arguments], check=True)


def statuses(report: Path) -> list[str]:
    """From a file in the mutation-testing-report schema."""
    files = json.loads(report.read_bytes())["files"]
    return [mutant["status"] for file in files.values() for mutant in file["mutants"]]


def our_report(project: Path) -> Path:
    return project / ".redproof" / "mutation.json"


def timed(
    project: Path,
    *command: object,
    ok: Container[int] = (0,),
    limit: float | None = None,
    memory: bool = False,
    **variables: str,
) -> Timing:
    """Time a whole process. Sampling the `memory` of its descendants takes some of a core."""
    began, largest, total, done = time.perf_counter(), 0, 0, threading.Event()
    process = psutil.Popen(
        list(map(str, command)),
        cwd=project,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )

    def sample() -> None:
        nonlocal largest, total
        while memory and not done.wait(1):
            sizes = []
            for each in _family(process):
                with contextlib.suppress(psutil.Error):
                    sizes.append(each.memory_full_info())
            largest = max([largest, *(size.rss for size in sizes)])
            total = max(total, sum(getattr(size, "pss", size.rss) for size in sizes))

    threading.Thread(target=sample, daemon=True).start()
    try:
        output, finished = process.communicate(timeout=limit)[0], True
    except subprocess.TimeoutExpired as error:
        output, finished = error.output or b"", False
        for each in _family(process):
            with contextlib.suppress(psutil.Error):
                each.kill()
        process.wait()
    seconds, text = time.perf_counter() - began, output.decode(errors="replace")
    done.set()
    if finished and process.returncode not in ok:
        sys.exit(f"{command} ended with {process.returncode} in {project}:\n{text[-2000:]}")
    return Timing(seconds, largest / 1e6, total / 1e6, text, finished)


def _family(process: psutil.Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []
