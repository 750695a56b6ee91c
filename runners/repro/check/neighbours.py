"""The lines of the fix that the repro never executes, and the mutants of them that it misses."""

import ast
import difflib
import os
import shutil
import subprocess
import warnings
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path, PurePosixPath
from types import CodeType
from typing import cast

import tomlkit
from tomlkit.exceptions import TOMLKitError

from redproof.reports.exits import UsageError
from redproof.reports.mutation.diff import diff
from redproof.reports.mutation.model import Verdict
from redproof.reports.mutation.schema import read_report
from redproof.reports.repro.check import Gap, Neighbours
from redproof.runners.checkout.git import entries, git
from redproof.runners.repro.check.copy import Launch, RevisionCopy

_NOT_THE_FIX = ("setup.py", "noxfile.py")
# The settings that say what is mutated. The others would bring in tests beside the repro.
_KEPT_SETTINGS = ("version", "operators", "disable", "waivers", "jobs")
_PLAIN = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def neighbours(
    broken: RevisionCopy, fixed: RevisionCopy, launch: Launch, differing: Sequence[str]
) -> Neighbours:
    """It spoils the fixed copy, so it comes last."""
    paths = map(PurePosixPath, differing)
    code = [str(path) for path in paths if path.suffix == ".py" and path.name not in _NOT_THE_FIX]
    files = [p for p in code if (fixed.root / p).is_file() and not (fixed.root / p).is_symlink()]
    found = Neighbours()
    if not files:
        return found
    facts = fixed.run(launch, files).facts
    origins = _commit_the_broken(broken.root, fixed.root, code)
    for path in [] if facts["untraced"] else files:
        hits = {int(hit.split()[0]) for hit in facts["line"] if hit.partition(" ")[2] == path}
        found.unexecuted += _unexecuted(
            broken.root / origins.get(path, path), fixed.root, path, hits
        )
    _mutate(fixed, launch, files, found)
    return found


def _commit_the_broken(broken: Path, fixed: Path, paths: Sequence[str]) -> Mapping[str, str]:
    """Make the fix the copy's uncommitted change, and return the old names of what it moved."""

    def add(tree: Path) -> None:
        listed = ("update-index", "--add", "--remove", "--", *paths)
        git(tree, f"--git-dir={fixed}/.git", "--work-tree=.", *listed, env=_PLAIN)

    shutil.rmtree(fixed / ".git", ignore_errors=True)  # the repro or the build may have made one
    git(fixed, "init", "--quiet", "--template=", env=_PLAIN)
    add(broken)
    author = ("-c", "user.name=redproof", "-c", "user.email=")
    git(fixed, *author, "commit", "--quiet", "--allow-empty", "--message=broken", env=_PLAIN)
    add(fixed)
    moves = entries(fixed, "diff", "--cached", "--name-status", "-M", "--diff-filter=R")
    return dict(zip(moves[2::3], moves[1::3], strict=True))


def _unexecuted(old: Path, copy: Path, path: str, hits: Set[int]) -> Iterator[Gap]:
    try:
        text = decode_source((copy / path).read_bytes())
        before = old.read_bytes().decode(errors="replace").splitlines() if old.is_file() else []
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            runnable = set(_lines(compile(tree, path, "exec")))
    except (SyntaxError, ValueError, RecursionError):
        return  # the mutation run names such a file
    lines = text.split("\n")
    blocks = difflib.SequenceMatcher(None, before, lines, autojunk=False).get_matching_blocks()
    same = {start + n + 1 for _, start, size in blocks for n in range(size)}
    missed: set[int] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            span = set(range(node.lineno, cast(int, node.end_lineno) + 1))
            if span & runnable and not span & hits:
                missed |= span & runnable
    yield from (Gap(path, line, lines[line - 1].strip()) for line in sorted(missed - same))


def _lines(code: CodeType) -> Iterator[int]:
    yield from (line for _, _, line in code.co_lines() if line)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _lines(inner)


def _mutate(copy: RevisionCopy, launch: Launch, files: Sequence[str], found: Neighbours) -> None:
    folder = PurePosixPath(launch.folder)
    inside = [path for path in files if folder in PurePosixPath(path).parents]
    found.skipped = [path for path in files if path not in inside]
    if not inside:
        return
    cwd, out = copy.root / folder, copy.home / "mutation"
    _drop_settings(cwd)
    paths = [f"./{PurePosixPath(path).relative_to(folder)}" for path in inside]
    command = [str(copy.python), "-P", "-m", "redproof.runners", "mutate", *paths]
    command += ["--since=HEAD", "--no-cache", f"--out={out}", "--", *launch.arguments]
    env = copy.environment() | dict(launch.env) | {"GITHUB_ACTIONS": ""}
    done = subprocess.run(
        command, cwd=cwd, env=env, capture_output=True, errors="replace", stdin=subprocess.DEVNULL
    )
    try:
        run = read_report(out)
    except UsageError:
        found.problem = (done.stdout + done.stderr).strip().replace(f"{copy.root}/", "")
        return
    unexecuted = {(gap.path, gap.line) for gap in found.unexecuted}
    for result in run.results:
        if result.verdict is Verdict.IGNORED:
            continue
        change = diff(run.sources[result.mutant.path], result.mutant)
        text = "\n".join([*(f"-{x}" for x in change.removed), *(f"+{x}" for x in change.added)])
        gap = Gap(str(folder / result.mutant.path), change.line, text)
        found.mutants += 1
        if result.verdict.detected:
            found.killed += 1
        elif result.verdict is Verdict.SURVIVED:
            found.survivors.append(gap)
        elif result.verdict is not Verdict.NO_COVERAGE:
            found.unjudged.append(gap)
        elif (gap.path, gap.line) not in unexecuted:
            found.uncovered.append(gap)


def _drop_settings(folder: Path) -> None:
    (folder / "redproof-baseline.toml").unlink(missing_ok=True)
    path = folder / "pyproject.toml"
    with suppress(OSError, ValueError, TOMLKitError):  # the mutation run says what is wrong
        document = tomlkit.loads(path.read_text("utf-8-sig")).unwrap()
        tools = document.get("tool", {})
        tools.pop("mutmut", None)
        tools["redproof"] = {
            k: v for k, v in tools.get("redproof", {}).items() if k in _KEPT_SETTINGS
        }
        path.unlink()
        path.write_text(tomlkit.dumps(document), "utf-8")
