"""Count the mutants that redproof, moonbuggy, irradiate and pytest-gremlins judge in a second.

    python3.12 benchmarks/peers.py [SUBJECT ...] [--patience N] [--work DIR]

Each tool uses its own default operators, so the mutants differ. All run cold, with 2 jobs.
moonbuggy needs Python 3.12 or later.
"""

import argparse
import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from subjects import CHECKOUT, LIBRARIES, SUBJECTS, Subject, Workspace, our_report, statuses, timed


@dataclass(frozen=True)
class Peer:
    name: str
    version: str
    command: str
    """For a subject's source and tests. Where a time limit can be set, it is redproof's least."""
    report: str
    count: Callable[[Path], int]
    announces: str
    """Finds the number of mutants in the output of a run that was stopped."""


PEERS = (
    Peer(
        "moonbuggy",
        "0.2.0",
        "moonbuggy --source {source} --exclude {tests} --pytest-arg {tests} --jobs 2 --timeout 5",
        ".moonbuggy/summary.json",
        lambda report: json.loads(report.read_bytes())["total"],
        r"(\d+) mutants",
    ),
    Peer(
        "irradiate",
        "0.4.3",
        "irradiate run {source} --tests-dir {tests} --ignore {tests}/* --workers 2 "
        "--report json --output irradiate.json",
        "irradiate.json",
        lambda report: len(statuses(report)),
        r"\((\d+) trampoline \+ (\d+) source-patch|\((\d+) mutants",
    ),
    Peer(
        "pytest-gremlins",
        "1.12.2",
        "pytest {tests} -W ignore::coverage.exceptions.CoverageWarning --gremlins "
        "--gremlin-targets={source} --gremlin-exclude={tests}/* --gremlin-workers=2 "
        "--gremlin-mutant-timeout=5 --gremlin-report=json",
        "coverage/gremlins/gremlins.json",
        lambda report: json.loads(report.read_bytes())["summary"]["total"],
        r"Progress \d+/(\d+)",
    ),
)


def rate(workspace: Workspace, subject: Subject, peer: Peer, limit: float) -> str:
    programs = workspace.tests(subject, peer.name, f"{peer.name}=={peer.version}")
    project = workspace.fresh_copy(subject)
    program, *arguments = peer.command.format(source=subject.source, tests=subject.tests).split()
    run = timed(
        project,
        programs / program,
        *arguments,
        ok=range(256),
        limit=limit,
        PATH=f"{programs}:/usr/bin:/bin",
        PYTHONPATH=str(project / "src" if subject.source == "src" else project),
        VIRTUAL_ENV=str(programs.parent),
    )
    (workspace.folder / f"{peer.name}-{subject.name}.log").write_text(run.output, encoding="utf-8")
    if run.finished:
        count = peer.count(project / peer.report) if (project / peer.report).exists() else 0
        return _cell(count, run.seconds) if count else "no report"
    if found := re.search(peer.announces, run.output):
        return "under " + _cell(sum(map(int, filter(None, found.groups()))), run.seconds)
    return f"no count after {run.seconds:.0f} s"


def _cell(mutants: int, seconds: float) -> str:
    return f"{mutants / seconds:.1f} ({mutants} / {seconds:.0f} s)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("subjects", nargs="*", metavar="SUBJECT", help=", ".join(SUBJECTS))
    parser.add_argument(
        "--patience", type=float, default=20, help="stop a peer after so many times redproof's time"
    )
    parser.add_argument("--work", type=Path, default=CHECKOUT / "build" / "peers")
    options = parser.parse_args()
    if unknown := set(options.subjects) - set(SUBJECTS):
        parser.error(f"no subject {min(unknown)}")
    if sys.version_info < (3, 12):
        parser.error("moonbuggy needs Python 3.12 or later")
    workspace = Workspace(options.work)
    print("| Subject | redproof |", " | ".join(f"{p.name} {p.version}" for p in PEERS), "|")
    print("|---" * (2 + len(PEERS)) + "|")
    for subject in (SUBJECTS[name] for name in options.subjects or LIBRARIES):
        command = workspace.redproof(subject)
        project = workspace.fresh_copy(subject)
        seconds = timed(project, *command, ok=(0, 1)).seconds
        ours = _cell(len(statuses(our_report(project))), seconds)
        theirs = (rate(workspace, subject, peer, options.patience * seconds) for peer in PEERS)
        print(f"| {subject.name} | {ours} | {' | '.join(theirs)} |", flush=True)


if __name__ == "__main__":
    main()
