"""Tiny projects, run through the real command and compared with plain pytest."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import tokenize
from dataclasses import dataclass
from pathlib import Path

import pytest

COMMAND = [sys.executable, "-P", "-m", "redproof.runners"]
CACHES = {".redproof", "__pycache__", ".git"}


@dataclass(frozen=True)
class Found:
    """A mutant, read from mutation.json with no code of the product."""

    id: str
    file: str
    source: str
    start: int
    end: int
    replacement: str
    operator: str
    status: str
    reason: str
    route: str
    covered_by: frozenset
    killed_by: frozenset

    @property
    def change(self):
        return self.source[self.start : self.end], self.replacement

    def inside(self, text):
        start = self.source.find(text)
        return 0 <= start <= self.start and self.end <= start + len(text)


class Project:
    def __init__(self, root, scratch, plain_pytest):
        self.root, self.scratch, self.plain_pytest = root, scratch, plain_pytest
        self.temp = scratch / "temp"
        self.temp.mkdir(parents=True)
        root.mkdir(exist_ok=True)
        self.command = list(COMMAND)
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("GITHUB_", "GIT_", "PYTEST_"))
        }
        # Loading every installed plugin would double the time of each of the many pytest runs.
        self.environment |= {"TMPDIR": str(self.temp), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def load_plugins(self):
        del self.environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
        self.environment["PYTEST_ADDOPTS"] = "-p no:langsmith_plugin"  # LangGraph's, and slow

    def set_constants(self, **constants):
        """Of the module that chooses each mutant's first way."""
        code = (
            "import sys; from redproof.runners import cli; "
            "from redproof.runners.mutation.model import ways; "
            f"vars(ways).update({constants}); sys.exit(cli.main())"
        )
        self.command[2:] = "-c", code
        return self

    def take_shortcuts(self):
        """As for a large project, and whatever the machine's speed."""
        return self.set_constants(IN_ORDER_SECONDS=0, QUICK_SECONDS=1e9)

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
            (self.root / name).write_bytes(data)
        return self

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def start(self, *words):
        return subprocess.Popen(
            [*self.command, *map(str, words)],
            cwd=self.root,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def finish(self, process, exit):
        output = process.communicate(timeout=600)[0]
        assert "Traceback" not in output, output
        assert exit is None or process.returncode == exit, output
        return output

    def redproof(self, *words, exit=0):
        return self.finish(self.start(*words), exit)

    def mutate(self, *words, exit=0):
        return self.redproof("mutate", "--jobs=1", *words, exit=exit)

    def git(self, *words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, "-c", "init.defaultBranch=main", *map(str, words)]
        subprocess.run(
            command, cwd=self.root, env=self.environment, check=True, capture_output=True
        )

    def commit(self):
        self.git("init")
        self.git("add", ".")
        self.git("commit", "-m", "Work")

    def files(self):
        paths = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return {
            path: (self.root / path).read_bytes() for path in paths if CACHES.isdisjoint(path.parts)
        }

    def report(self, out=".redproof"):
        return json.loads((self.root / out / "mutation.json").read_bytes())

    def mutants(self, out=".redproof"):
        report = self.report(out)
        names = {t["id"]: t["name"] for f in report["testFiles"].values() for t in f["tests"]}
        found = []
        for file, entry in report["files"].items():
            starts = [0, *(match.end() for match in re.finditer("\n", entry["source"]))]
            for m in entry["mutants"]:
                edges = [m["location"][edge] for edge in ("start", "end")]
                found.append(
                    Found(
                        m["id"],
                        file,
                        entry["source"],
                        *(starts[edge["line"] - 1] + edge["column"] - 1 for edge in edges),
                        m["replacement"],
                        m["mutatorName"],
                        m["status"],
                        m.get("statusReason", ""),
                        m["route"],
                        *(frozenset(names[t] for t in m[key]) for key in ("coveredBy", "killedBy")),
                    )
                )
        return found

    def statuses(self, out=".redproof"):
        return {mutant.change: mutant.status for mutant in self.mutants(out)}

    def passes_plain_pytest(self, mutant, *arguments):
        """The truth: edit a copy, and run pytest on it in a process of its own."""
        copy = self.scratch / "truth"
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(self.root, copy, ignore=shutil.ignore_patterns(*CACHES))
        with tokenize.open(copy / mutant.file) as file:
            text = mutant.source[: mutant.start] + mutant.replacement + mutant.source[mutant.end :]
            (copy / mutant.file).write_bytes(text.encode(file.encoding))
        request = str(copy), self.environment, ["-xq", "--tb=no", *arguments]
        print(json.dumps(request), file=self.plain_pytest.stdin, flush=True)
        return int(self.plain_pytest.stdout.readline()) == 0

    def disagreements(self, *arguments):
        """Runaways are left out, since plain pytest would not come back from them."""
        return [
            (mutant.change, mutant.status)
            for mutant in self.mutants()
            if mutant.status not in ("Ignored", "Timeout")
            and mutant.status
            not in (
                ("Survived", "NoCoverage")
                if self.passes_plain_pytest(mutant, *arguments)
                else ("Killed",)
            )
        ]


@pytest.fixture(scope="session")
def plain_pytest():
    command = [sys.executable, "-P", Path(__file__).with_name("plain_pytest.py")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        yield server


@pytest.fixture
def project(tmp_path, plain_pytest):
    return Project(tmp_path / "project", tmp_path / "scratch", plain_pytest)


@pytest.fixture
def small(project):
    """One function that is well tested, and one whose boundary is not."""
    return project.write(
        {
            "app.py": """
                def double(n):
                    return n * 2


                def fits(size, limit):
                    return size <= limit
            """,
            "test_app.py": """
                from app import double, fits


                def test_double():
                    assert double(3) == 6


                def test_fits():
                    assert fits(1, 5)
            """,
        }
    )
