"""Estimate redproof's own mutation score from a seeded sample of its mutants.

    .ci/gate && python benchmarks/own_score.py [--sample N] [--seconds N] [--out DIR]

Each mutant is written into a copy, where plain pytest runs the tests that reach it. One that none
of them has failed within the time counts as not killed, so the estimate errs low.
"""

import argparse
import contextlib
import math
import random
import re
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from subjects import CHECKOUT

from redproof.reports.mutation.model import Result, Run, Verdict
from redproof.reports.mutation.schema import read_report
from redproof.runners.checkout.copy import Copy
from redproof.runners.checkout.environment import Environment
from redproof.runners.checkout.folders import claim
from redproof.runners.checkout.interpreter import find_interpreter
from redproof.runners.mutation.trials import processes

FIRST = 20
"""So many tests go ahead of the rest, whose files then need not be collected."""


def witnesses(run: Run, result: Result, breadth: Counter[str]) -> list[str]:
    """The narrowest first. For code that runs at import, all that reach its file."""
    tests = set(result.covered_by)
    if result.static:
        near = {r.covered_by for r in run.results if r.mutant.path == result.mutant.path}
        tests = tests.union(*near)
    return sorted(tests, key=lambda test: (breadth[test], test))


def failure(workspace: Copy, overlay: Environment, tests: list[str], seconds: float) -> str | None:
    """The first test that fails, or "" if all pass. None if that is not known in time."""
    log = workspace.home / "log"
    try:
        with log.open("wb") as output, contextlib.suppress(subprocess.TimeoutExpired):
            code = subprocess.run(
                [overlay.python, "-m", "pytest", "-xq", "--tb=line", *tests],
                cwd=workspace.root,
                env=overlay.variables(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=seconds,
            ).returncode
            if code == 0:
                return ""
            text = log.read_text(encoding="utf-8", errors="replace")
            named = re.search(r"^(?:FAILED|ERROR) ([^\s\[]+)", text, re.M)
            return named[1] if named else tests[0]
    finally:
        processes.end_marked(str(workspace.home))
        workspace.restore()
    return None


def judge(run: Run, result: Result, tests: list[str], seconds: float) -> str:
    mutant = result.mutant
    source = run.sources[mutant.path]
    text = source.text[: mutant.start] + mutant.replacement + source.text[mutant.end :]
    with claim() as home:
        workspace = Copy(CHECKOUT, home)
        workspace.pin({source.path: source.text.encode(source.encoding)})
        overlay = Environment(workspace, [source.path], find_interpreter(Path(), None))
        workspace.show({source.path: text.encode(source.encoding)})
        deadline, killer = time.monotonic() + seconds, ""
        for part in filter(None, (tests[:FIRST], tests[FIRST:])):
            if (killer := failure(workspace, overlay, part, deadline - time.monotonic())) != "":
                break
        if not killer:
            return "survived" if killer == "" else "undecided"
        workspace.show({})
        return "killed" if failure(workspace, overlay, [killer], seconds) == "" else "undecided"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sample", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=60, help="for each mutant")
    parser.add_argument("--out", type=Path, default=CHECKOUT / ".redproof", help="the gate's")
    options = parser.parse_args()
    run = read_report(options.out)
    results = [result for result in run.results if result.verdict is not Verdict.IGNORED]
    breadth = Counter(test for tests in {r.covered_by for r in results} for test in tests)

    def verdict(result: Result) -> str:
        found = judge(run, result, witnesses(run, result, breadth), options.seconds)
        print(found, result.mutant.id, result.mutant.path, flush=True)
        return found

    with ThreadPoolExecutor(2) as pool:
        tally = Counter(pool.map(verdict, random.Random(0).sample(results, options.sample)))
    share = tally["killed"] / options.sample
    margin = 1.96 * math.sqrt(share * (1 - share) / options.sample)
    print(f"{dict(tally)} of {len(results)} mutants: {share:.0%} killed, within {margin:.0%}")


if __name__ == "__main__":
    main()
