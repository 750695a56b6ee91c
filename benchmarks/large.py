"""Run `redproof mutate` to the end on a real project of over 10,000 mutants, and watch its memory.

    python benchmarks/large.py [--work DIR]

With mutmut's mutants, 2 jobs, cold.
"""

import argparse
from collections import Counter
from pathlib import Path

from subjects import CHECKOUT, Subject, Workspace, our_report, statuses, timed

BOLTONS = Subject("boltons", "26.2.0", "boltons", "tests")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--work", type=Path, default=CHECKOUT / "build" / "benchmarks")
    workspace = Workspace(parser.parse_args().work)
    command = *workspace.redproof(BOLTONS), "--operators=mutmut"
    project = workspace.fresh_copy(BOLTONS)
    run = timed(project, *command, ok=(0, 1), memory=True)
    tally = Counter(statuses(our_report(project)))
    print(f"{BOLTONS.name} {BOLTONS.version}: {tally.total()} mutants, {dict(tally)}")
    print(
        f"{run.seconds:.0f} s. Largest process {run.megabytes:.0f} MB, "
        f"all together {run.all_megabytes:.0f} MB"
    )


if __name__ == "__main__":
    main()
