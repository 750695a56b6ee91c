"""Time `redproof mutate` beside mutmut: the same mutants, cold, 2 jobs, the whole process.

    python benchmarks/mutation.py [SUBJECT ...] [--runs N] [--against REVISION] [--work DIR]

With `--against`, the other tool is redproof as it was at that revision of this repository.
Run it on an idle machine. It takes about half an hour on 2 cores, most of it mutmut's.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from subjects import CHECKOUT, LIBRARIES, SUBJECTS, Subject, Workspace, our_report, statuses, timed

MEAN_OF = LIBRARIES[:4]
OPERATORS = "--operators=mutmut"


def redproof(workspace: Workspace, subject: Subject) -> tuple[float, int]:
    """Its seconds, and how many mutants it judged."""
    command, project = workspace.redproof(subject), workspace.fresh_copy(subject)
    seconds = timed(project, *command, OPERATORS, ok=(0, 1)).seconds
    if "RuntimeError" in (found := statuses(our_report(project))):
        sys.exit(f"{subject.name}: a mutant has no verdict")
    return seconds, len(found)


def mutmut(workspace: Workspace, subject: Subject) -> tuple[float, int] | None:
    """None if it cannot run the subject."""
    programs, project = (
        workspace.tests(subject, "mutmut", "mutmut~=3.10.0"),
        workspace.fresh_copy(subject),
    )
    seconds = timed(project, programs / "mutmut", "run", "--max-children=2", ok=(0, 1)).seconds
    metas = (json.loads(path.read_bytes()) for path in (project / "mutants").rglob("*.meta"))
    codes = [code for meta in metas for code in meta["exit_code_by_key"].values()]
    return (seconds, len(codes)) if codes and None not in codes else None


def earlier(workspace: Workspace, subject: Subject, revision: str) -> tuple[float, int]:
    if not (source := workspace.folder / f"redproof-{revision}").exists():
        subprocess.run(["git", "clone", "--quiet", CHECKOUT, source], check=True)
        subprocess.run(["git", "checkout", "--quiet", revision], cwd=source, check=True)
    programs, project = (
        workspace.tests(subject, revision, str(source)),
        workspace.fresh_copy(subject),
    )
    run = timed(project, programs / "redproof", "mutate", "--jobs=2", OPERATORS, ok=(0, 1))
    return run.seconds, len(statuses(our_report(project)))


def compare(workspace: Workspace, name: str, runs: int, revision: str | None) -> float | None:
    # A machine's speed drifts, so our runs stand on both sides of the other's.
    subject = SUBJECTS[name]
    ours = [redproof(workspace, subject)]
    theirs = earlier(workspace, subject, revision) if revision else mutmut(workspace, subject)
    ours += (redproof(workspace, subject) for _ in range(runs - 1))
    seconds, mutants = statistics.median(run[0] for run in ours), ours[0][1]
    if theirs and theirs[1] != mutants:
        print(f"{name}: the other made {theirs[1]} mutants, and we {mutants}", file=sys.stderr)
    ratio = theirs[0] / seconds if theirs else None
    other, times = (f"{theirs[0]:.1f}", f"{ratio:.1f}") if theirs else ("cannot run it", "")
    title = f"{subject.name} {subject.version} {subject.module}".strip()
    print(f"| {title} | {mutants} | {other} | {seconds:.1f} | {times} |", flush=True)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("subjects", nargs="*", metavar="SUBJECT", help=", ".join(SUBJECTS))
    parser.add_argument("--runs", type=int, default=3, help="of ours, whose median counts")
    parser.add_argument("--against", metavar="REVISION")
    parser.add_argument("--work", type=Path, default=CHECKOUT / "build" / "benchmarks")
    options = parser.parse_args()
    if unknown := set(options.subjects) - set(SUBJECTS):
        parser.error(f"no subject {min(unknown)}")
    workspace = Workspace(options.work)
    print(f"| Subject | Mutants | {options.against or 'mutmut'}, s | redproof, s | Times faster |")
    print("|---|---|---|---|---|")
    names = options.subjects or SUBJECTS
    ratios = {name: compare(workspace, name, options.runs, options.against) for name in names}
    if all(map(ratios.get, MEAN_OF)):
        mean = statistics.geometric_mean(ratios[name] for name in MEAN_OF)
        print(f"Geometric mean over {', '.join(MEAN_OF)}: {mean:.1f} times faster")


if __name__ == "__main__":
    main()
