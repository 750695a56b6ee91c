"""Check in the gate's report that the cases alone cover the reference runtime."""

import json
import sys
from pathlib import Path


def main(path: Path) -> None:
    report = json.loads(path.read_bytes())
    cases = {
        test["id"]
        for file, entry in report["testFiles"].items()
        if file.startswith("cases/")
        for test in entry["tests"]
    }
    mutants = [
        (f"{file}:{mutant['location']['start']['line']}", mutant["coveredBy"])
        for file, entry in report["files"].items()
        if file.startswith("fixtures/runtime/")
        for mutant in entry["mutants"]
        if mutant["status"] != "Ignored"
    ]
    if not mutants:
        sys.exit(f"{path} holds no mutant of the reference runtime.")
    if missed := {place: None for place, tests in mutants if cases.isdisjoint(tests)}:
        sys.exit("\n  ".join(["No case executes a mutant at:", *missed]))
    print(f"The cases alone cover the {len(mutants)} mutants of the reference runtime.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
