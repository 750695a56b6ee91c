"""Time `redproof mutate` beside mutmut: the same mutants, cold, 2 jobs, the whole process.

    python benchmarks/mutation.py [SUBJECT ...] [--work DIR]

On h11 it also times an unchanged rerun of both tools, and `--since` after a one-line edit.
Run it on an idle machine. It takes about 15 minutes on 2 cores, most of it mutmut's.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from subjects import CHECKOUT, SUBJECTS, Bench, Subject, Timing, our_report, statuses, timed

MEAN_OF = "h11", "itsdangerous", "cachetools", "humanize"
REPEATS = 3
EDIT = "h11/_receivebuffer.py", "out = self._data[:count]", "out = self._data[0:count]"


def redproof(bench: Bench, subject: Subject, project: Path, *flags: str) -> Timing:
    command = bench.redproof(*subject.plugins) / "redproof"
    return timed(project, command, "mutate", "--jobs=2", *flags, ok=(0, 1))


def mutmut(bench: Bench, subject: Subject, project: Path) -> Timing:
    return timed(project, bench.mutmut(*subject.plugins) / "mutmut", "run", "--max-children=2")


def plain(bench: Bench, subject: Subject, project: Path) -> float:
    command = bench.redproof(*subject.plugins) / "python", "-m", "pytest", "-q", subject.tests
    runs = (timed(project, *command, PYTHONPATH="src") for _ in range(REPEATS))
    return statistics.median(run.seconds for run in runs)


def mutants_judged(project: Path) -> int:
    return len(statuses(our_report(project)))


def compare(bench: Bench, subject: Subject, reruns: dict[str, float]) -> float:
    def cold() -> Timing:
        return redproof(bench, subject, bench.fresh_copy(subject), "--operators=mutmut")

    # Our runs are short, and a machine's speed drifts, so they stand on both sides of mutmut's.
    runs = [cold()]
    project = bench.fresh_copy(subject)
    theirs = mutmut(bench, subject, project)
    metas = (json.loads(path.read_bytes()) for path in (project / "mutants").rglob("*.meta"))
    expected = sum(len(meta["exit_code_by_key"]) for meta in metas)
    if subject.name == "h11":
        reruns["mutmut"] = statistics.median(
            mutmut(bench, subject, project).seconds for _ in range(REPEATS)
        )
    runs += (cold() for _ in range(REPEATS - 1))
    ours = sorted(runs, key=lambda run: run.seconds)[REPEATS // 2]
    if mutants_judged(project) != expected:
        sys.exit(
            f"{subject.name}: mutmut made {expected} mutants, and we {mutants_judged(project)}"
        )
    if subject.name == "h11":
        again = (redproof(bench, subject, project, "--operators=mutmut") for _ in range(REPEATS))
        reruns["redproof"] = statistics.median(run.seconds for run in again)
    ratio = theirs.seconds / ours.seconds
    cells = f"{theirs.seconds:.1f}", f"{ours.seconds:.1f}", f"{ratio:.1f}", f"{ours.megabytes:.0f}"
    print(f"| {subject.name} {subject.version} | {expected} | {' | '.join(cells)} |", flush=True)
    return ratio


def reach_only(bench: Bench, subject: Subject) -> None:
    """With all operators."""
    colds, warms = [], []
    for _ in range(REPEATS):
        project = bench.fresh_copy(subject)
        colds.append(redproof(bench, subject, project, "--reach-only").seconds)
        (project / "edited.txt").touch()  # the verdicts are then out of date, and the mutants not
        warms.append(redproof(bench, subject, project, "--reach-only").seconds)
    cold, warm = statistics.median(colds), statistics.median(warms)
    suite = plain(bench, subject, project)
    print(
        f"--reach-only on {subject.name}: {cold:.1f} s cold, and {warm:.1f} s with the mutants "
        f"made, {warm / suite:.1f} times the plain suite's {suite:.1f} s"
    )


def after_an_edit(bench: Bench, subject: Subject) -> None:
    """With all operators and no cache."""
    times = []
    for _ in range(REPEATS):
        project = bench.fresh_copy(subject)
        identity = "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"
        for arguments in (("init",), ("add", "."), (*identity, "commit", "-m", "Start")):
            subprocess.run(["git", *arguments], cwd=project, check=True, capture_output=True)
        path, old, new = project / EDIT[0], EDIT[1], EDIT[2]
        path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
        times.append(redproof(bench, subject, project, "--since=HEAD").seconds)
    ours, suite = statistics.median(times), plain(bench, subject, project)
    print(
        f"--since after a one-line edit ({mutants_judged(project)} mutants): {ours:.2f} s, "
        f"{ours / suite:.1f} times the plain suite's {suite:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("subjects", nargs="*", metavar="SUBJECT", help=", ".join(SUBJECTS))
    parser.add_argument("--work", type=Path, default=CHECKOUT / "build" / "benchmarks")
    options = parser.parse_args()
    if unknown := set(options.subjects) - set(SUBJECTS):
        parser.error(f"no subject {min(unknown)}")
    bench, reruns = Bench(options.work), dict[str, float]()
    print("| Subject | Mutants | mutmut, s | redproof, s | Times faster | Largest process, MB |")
    print("|---|---|---|---|---|---|")
    ratios = {name: compare(bench, SUBJECTS[name], reruns) for name in options.subjects or SUBJECTS}
    if ratios.keys() >= set(MEAN_OF):
        mean = statistics.geometric_mean(ratios[name] for name in MEAN_OF)
        print(f"Geometric mean over {', '.join(MEAN_OF)}: {mean:.1f} times faster")
    for name in ratios:
        reach_only(bench, SUBJECTS[name])
    if reruns:
        ours, theirs = reruns["redproof"], reruns["mutmut"]
        print(
            f"Unchanged rerun on h11: {ours:.2f} s, {ours / theirs:.2f} of mutmut's {theirs:.2f} s"
        )
        after_an_edit(bench, SUBJECTS["h11"])


if __name__ == "__main__":
    main()
