"""The cases, the repros and the mutation gate, through their command lines and reports."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from redproof.reports.exits import Exit
from redproof.reports.receipt.model import Result
from redproof.runners.checkout.files import matches
from redproof.runners.verify.pins import Pins
from redproof.runners.verify.release import Release
from redproof.runners.verify.sources import FOLDER, digest
from redproof.runners.verify.stages.suite import observe, run_pytest
from redproof.runners.verify.unmutated import judge_unmutated
from redproof.runners.verify.work import AbsentError, Ran, Work


def cases(release: Release, work: Work) -> None:
    if targets := release.settings.targets:
        out = release.root / FOLDER / "cases"
        command = _redproof(
            release, "cases", *(f"--target={name}" for name in targets), f"--out={out}"
        )
        try:
            with release.with_tools(work, "redproof"):
                ran = observe(release, work, command, release.tree(work), {}).ran
        finally:
            _hide_secrets(release, out)
        columns = _report(release, work, out / "cases.json").get("targets", [])
        _judge(work, ran, (case["verdict"] for column in columns for case in column["cases"]))
    elif any(
        re.fullmatch(r"cases/(.*/)?test_[^/]*\.py", name) for name in release.snapshot.digests
    ):
        run_pytest(release, work, ["cases"])
    else:
        raise AbsentError("no cases")


def repros(release: Release, work: Work) -> None:
    given = release.settings.repros
    files = [name for name in release.snapshot.digests if name.lower().endswith(".toml")]
    for pattern in given:
        if not any(matches(name, [pattern]) for name in files):
            raise work.stop(f"No repro matches `{pattern}`.", Result.EMPTY)
    files = [name for name in files if matches(name, given or ["cases/repros"])]
    if not files:
        raise AbsentError("no repros")
    command = _redproof(release, "repro", "run", *release.settings.repro_args, *files)
    with release.with_tools(work, "redproof"):
        ran = observe(release, work, command, release.tree(work), {}).ran
    _judge(work, ran, ["files"] * len(files))


def mutation(release: Release, work: Work) -> None:
    out, tree = release.root / FOLDER / "mutation", release.tree(work)
    pins = Pins(release.environment, tree, release.snapshot.digests)

    def gate(folder: Path, *arguments: str) -> Ran:
        command = _redproof(release, "mutate", "--no-cache", *arguments)
        with release.with_tools(work, "redproof"):
            return work.run(command, folder, release.environment.variables)

    try:
        with pins.to_sources(work.folder / "imported"):
            ran = gate(tree, f"--out={out}")
    finally:
        _hide_secrets(release, out)
    files = _report(release, work, out / "mutation.json").get("files", {})
    verdicts = (mutant["status"] for file in files.values() for mutant in file["mutants"])
    if files:  # the tally and the cause, without the list of survivors
        ran = Ran(ran.code, "\n".join(ran.output.splitlines()[-3:]))
    _judge(work, ran, (re.sub(r"\B([A-Z])", r"_\1", verdict).lower() for verdict in verdicts))
    if files:
        judge_unmutated(release, work, files, gate)


def _redproof(release: Release, *arguments: str) -> list[str]:
    return [str(release.environment.python), "-P", "-m", "redproof.runners", *arguments]


def _hide_secrets(release: Release, folder: Path) -> None:
    """Reports quote failures. Only known values are hidden there, so that they still parse."""
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            data = path.read_bytes()
            if (hidden := release.secrets.hide_known(data)) != data:
                path.write_bytes(hidden)


def _report(release: Release, work: Work, path: Path) -> dict[str, Any]:
    if not (made := digest(path)):
        return {}
    work.artifacts[path.relative_to(release.root).as_posix()] = made
    report: dict[str, Any] = json.loads(path.read_bytes())
    return report


def _judge(work: Work, ran: Ran, verdicts: Iterable[str]) -> None:
    work.counts = dict(Counter(verdicts).most_common())
    if ran.code == Exit.NO_EVIDENCE or not (ran.code or work.counts):
        work.find(f"It gave no evidence.{ran.tail}", Result.EMPTY)
    elif ran.code:
        work.find(f"It exited with {ran.code}.{ran.tail}")
