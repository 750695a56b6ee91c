"""`redproof show`: one mutant of the last run, or all on a line."""

import argparse
import os
import re
import sys
from pathlib import Path

from redproof.reports.exits import Exit, UsageError
from redproof.reports.mutation.console import Line, print_lines
from redproof.reports.mutation.explain import explain
from redproof.reports.mutation.model import Result, Run
from redproof.reports.mutation.schema import read_report
from redproof.runners.mutation.output import DEFAULT_OUT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("what", metavar="MUTANT|FILE:LINE", help="an id or its start, a name, or a place")
    add("--out", type=Path, default=DEFAULT_OUT, metavar="DIR", help="default: %(default)s")


def run(options: argparse.Namespace) -> int:
    last = read_report(options.out)
    for number, result in enumerate(_find(last, options.what)):
        print_lines([*([Line()] if number else []), *explain(last, result)], sys.stdout)
    return Exit.HOLDS


def _find(last: Run, what: str) -> list[Result]:
    if exact := [result for result in last.results if result.mutant.id == what]:
        return exact
    if place := re.fullmatch(r"(.+?):(\d{1,9})(?:-(\d{1,9}))?", what):
        path = Path(os.path.relpath(place[1])).as_posix()
        if path not in last.sources:
            raise UsageError(f"the last run has no mutant in {path}.")
        lines = range(int(place[2]), int(place[3] or place[2]) + 1)
        found = [
            result
            for result in last.results
            if result.mutant.path == path and last.sources[path].line(result.mutant.start) in lines
        ]
        if not found:
            raise UsageError(f"the last run has no mutant at {what}.")
        return found
    found = [r for r in last.results if r.mutant.id.lower().startswith(what.strip("[]").lower())]
    if len(found) != 1:
        how_many = f"{len(found)} mutants" if found else "no mutant"
        raise UsageError(
            f"the last run has {how_many} like `{what}`. Give a whole id, or FILE:LINE."
        )
    return found
