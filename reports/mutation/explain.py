"""One mutant in full, for `redproof show`."""

import shlex
from collections.abc import Iterator

from redproof.reports.mutation.console import Line, Style, diff_lines, not_run
from redproof.reports.mutation.model import Result, Run, Verdict
from redproof.reports.wording import count

MAX_TESTS = 20


def explain(run: Run, result: Result) -> Iterator[Line]:
    mutant = result.mutant
    where = f"{run.place(mutant)}{mutant.scope and ' in '}{mutant.scope}"
    yield Line(f"{mutant.id}  {where}  ({mutant.operator})", Style.HEADING)
    yield from diff_lines(run, result, None)
    yield Line(f"{result.verdict.value}{result.reason and ': '}{result.reason}")
    if result.verdict is Verdict.NO_COVERAGE:
        yield Line(f"No test executed it. {not_run(run)}".rstrip())
    if result.static:
        yield Line("Executed at import, so every test ran with it.")
    for verb, tests in (("Killed", result.killed_by), ("Executed", result.covered_by)):
        if tests:
            yield Line(f"{verb} by {count(len(tests), 'test')}:")
            yield from (Line(f"  {test}") for test in tests[:MAX_TESTS])
        if len(tests) > MAX_TESTS:
            yield Line(f"  and {len(tests) - MAX_TESTS} more, which are in the report")
    yield Line(f"Rerun: {rerun_command(run, result)}")


def rerun_command(run: Run, result: Result) -> str:
    words = ["redproof", "mutate", result.mutant.path, f"--only={result.mutant.id}", *run.flags]
    return shlex.join([*words, "--", *run.pytest_args] if run.pytest_args else words)
