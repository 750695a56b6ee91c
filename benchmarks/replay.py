"""Replay successive releases of one project, and compare a warm run with a cold one at each.

    python benchmarks/replay.py [vulture | pyjwt] [--releases N] [--work DIR]

Only the source and the tests are taken from each release, since a change to anything else has all
mutants judged again. Then single lines are edited, and a warm whole run and `--since` are timed.
Exits 1 if any verdict differs.
"""

import argparse
import json
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from subjects import CHECKOUT, SUBJECTS, Subject, Timing, Workspace, timed

GIT = "git", "-c", "user.name=replay", "-c", "user.email=replay@example.invalid"


@dataclass(frozen=True)
class History:
    subject: Subject
    releases: tuple[str, ...]
    edits: dict[str, tuple[str, str, str]]
    """To the last release, each with a title."""
    pytest_args: tuple[str, ...] = ()


HISTORIES = {
    "vulture": History(
        Subject("vulture", "2.14", "vulture", "tests", needs=("pytest-cov", "pint", "toml")),
        ("2.10", "2.11", "2.12", "2.13", "2.14"),
        {
            "a line that few tests run": ("vulture/core.py", 'prefix = "_."', 'prefix = "_" + "."'),
            "a line that most tests run": (
                "vulture/core.py",
                "code.splitlines()",
                "code.splitlines(False)",
            ),
        },
        (
            "--ignore=tests/test_pytype.py",
            "--ignore=tests/test_script.py",
            "--deselect=tests/test_config.py::test_toml_config_custom_path",  # 2.12 lacks its file
        ),
    ),
    "pyjwt": History(
        SUBJECTS["pyjwt"],
        ("2.12.1", "2.13.0", "2.14.0", "2.15.0", "2.15.1"),
        {
            "a line that few tests run": (
                "jwt/api_jwt.py",
                'iat = int(payload["iat"])',
                'iat = int(float(payload["iat"]))',
            ),
            "a line that most tests run": (
                "jwt/utils.py",
                "rem = len(input_bytes) % 4",
                "rem = len(input_bytes) & 3",
            ),
        },
    ),
}


def verdicts(out: Path) -> dict[str, str]:
    files = json.loads((out / "mutation.json").read_bytes())["files"].values()
    return {mutant["id"]: mutant["status"] for file in files for mutant in file["mutants"]}


class Replay:
    def __init__(self, workspace: Workspace, history: History) -> None:
        self._workspace, self._history, subject = workspace, history, history.subject
        self._command = workspace.redproof(subject)
        self._warm, self._cold = (workspace.folder / f"replay-{n}" for n in ("warm", "cold"))
        shutil.rmtree(self._warm, ignore_errors=True)
        self._releases = workspace.folder / "replay-releases"
        shutil.rmtree(self._releases, ignore_errors=True)
        self._releases.mkdir()
        self.has_differed = False

    def unpack(self, releases: tuple[str, ...]) -> None:
        subject = self._history.subject
        for release in releases:
            self._workspace.unpacked(subject.name, release).rename(self._releases / release)
        self._project = self._workspace.fresh_copy(subject)

    def check_out(self, release: str) -> None:
        for folder in self._history.subject.source, self._history.subject.tests:
            shutil.rmtree(self._project / folder)
            shutil.copytree(self._releases / release / folder, self._project / folder)
        is_first = not self._warm.exists()
        self._show(release, self._mutate(self._warm))
        if not is_first:
            self.compare()

    def edit(self, title: str, name: str, old: str, new: str) -> None:
        text = (file := self._project / name).read_text(encoding="utf-8")
        if old not in text:
            sys.exit(f"{name} has no {old}")
        for words in (("init",), ("add", "."), ("commit", "-m", "Before an edit")):
            timed(self._project, *GIT, *words)
        file.write_text(text.replace(old, new, 1), encoding="utf-8")
        shutil.copytree(self._warm, self._cold, dirs_exist_ok=True)
        self._show(f"{title}, `--since`", self._mutate(self._cold, "--since=HEAD"), self._cold)
        self._show(title, self._mutate(self._warm))

    def compare(self) -> None:
        self._show("the same, cold", self._mutate(self._cold, "--no-cache"))
        for difference in sorted(verdicts(self._warm).items() ^ verdicts(self._cold).items()):
            self.has_differed = True
            print("Differs:", *difference)

    def time_plain_suite(self) -> None:
        python = self._workspace.tests(self._history.subject) / "python"
        run = timed(self._project, python, "-m", "pytest", "-q", *self._history.pytest_args)
        print(f"| the plain suite | | | {run.seconds:.1f} |")

    def _mutate(self, out: Path, *words: str) -> Timing:
        options = "--operators=mutmut", f"--out={out}", *words, "--", *self._history.pytest_args
        run = timed(self._project, *self._command, *options, ok=(0, 1))
        with (self._workspace.folder / "replay.log").open("a", encoding="utf-8") as log:
            log.write(run.output)
        return run

    def _show(self, step: str, run: Timing, out: Path | None = None) -> None:
        reused = re.search(r"From the cache: (\d+)", run.output)
        counts = f"{len(verdicts(out or self._warm))} | {reused[1] if reused else 0}"
        print(f"| {step} | {counts} | {run.seconds:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("history", nargs="?", choices=HISTORIES, default="vulture")
    parser.add_argument("--releases", type=int, default=5, help="only the last so many")
    parser.add_argument("--work", type=Path, default=CHECKOUT / "build" / "benchmarks")
    arguments = parser.parse_args()
    history = HISTORIES[arguments.history]
    replay = Replay(Workspace(arguments.work), history)
    replay.unpack(releases := history.releases[-arguments.releases :])
    print("| Step | Mutants | From the cache | Seconds |\n|---|---|---|---|")
    for release in releases:
        replay.check_out(release)
    for title, edit in history.edits.items():
        replay.edit(title, *edit)
    replay.compare()
    replay.time_plain_suite()
    sys.exit(replay.has_differed)


if __name__ == "__main__":
    main()
