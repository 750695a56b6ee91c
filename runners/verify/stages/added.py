"""A stage from the settings, and the artifacts that it declares."""

import os
import re
import shutil
from pathlib import Path

from redproof.reports.receipt.model import Result
from redproof.runners.verify.release import Release
from redproof.runners.verify.settings import Added, Artifact
from redproof.runners.verify.sources import digest
from redproof.runners.verify.stages.suite import LOG_VARIABLE, judge_tests, observe
from redproof.runners.verify.work import Work

_READER = "redproof.runners.verify.inside.readers"
_COARSEST_CLOCK = 2  # seconds, of a zip file's times


def added(stage: Added, release: Release, work: Work) -> None:
    variables = {**os.environ, **release.settings.env, **stage.env}
    if unset := [name for name in stage.needs_env if not variables.get(name)]:
        raise work.stop(f"It needs {', '.join(unset)}, which is not set.", Result.SKIPPED)
    tree = release.shared_tree
    for artifact in stage.artifacts:
        _clear(tree, artifact, work)
    started = work.empty.stat().st_mtime  # by the file system's clock
    command = ["sh", "-e", "-c", stage.command] if isinstance(stage.command, str) else stage.command
    env = {name: variables[name] for name in stage.needs_env} | stage.env
    line = " ".join(command)
    if re.search(r"\bredproof (mutate|repro)\b", line):
        env[LOG_VARIABLE] = ""  # these run pytest to see it fail
    with release.with_tools(
        work, *release.test_tools, *(["redproof"] if "redproof" in line else [])
    ):
        observed = observe(release, work, command, tree, env)
    if observed.logs:
        judge_tests(work, observed)
    else:
        work.must("It", observed.ran)
    for artifact in stage.artifacts:
        _collect(release, work, artifact, started)


def _clear(tree: Path, artifact: Artifact, work: Work) -> None:
    """With no old file in its place, whatever is there afterwards is this stage's."""
    path = tree / artifact.place
    if path.is_dir() or not path.parent.resolve().is_relative_to(tree):
        raise work.stop(f"{artifact.place} is a folder, or is outside the project.")
    path.unlink(missing_ok=True)


def _collect(release: Release, work: Work, artifact: Artifact, started: float) -> None:
    name = artifact.place
    made, kept = release.shared_tree / name, release.root / name
    if not made.is_file():
        stale = " The file of that name in the project is stale." if kept.exists() else ""
        work.find(f"{name} was not made by this run.{stale}")
    elif made.stat().st_mtime < started - _COARSEST_CLOCK:
        work.find(f"{name} is stale: it is a file from before this run, moved there.")
    else:
        arguments = (artifact.kind, name, str(artifact.pages or 0), *artifact.texts)
        ran = work.tool(_READER, *arguments, cwd=release.shared_tree)
        if ran.code:
            work.find(ran.output.strip() or f"The reader of {name} exited with {ran.code}.")
            return
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(made, kept)
        work.artifacts[name] = digest(made)
        work.counts["artifacts"] = len(work.artifacts)
