"""A run on the console: what needs action, then one tally."""

import os
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum
from itertools import groupby
from typing import NamedTuple, TextIO

from redproof.reports.mutation import gate
from redproof.reports.mutation.diff import diff
from redproof.reports.mutation.gate import count
from redproof.reports.mutation.model import NAMED, Result, Route, Run, Verdict

MAX_LISTED = 50
"""Of each kind. The report has them all."""
MAX_DIFF_LINES = 3
MAX_WIDTH = 160
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


class Style(Enum):
    PLAIN = ""
    HEADING = "1"
    BAD = "31"
    GOOD = "32"


class Line(NamedTuple):
    text: str = ""
    style: Style = Style.PLAIN


def print_lines(lines: Iterable[Line], stream: TextIO) -> None:
    colour = stream.isatty() and not os.environ.get("NO_COLOR")
    for text, style in lines:
        # Source text and test ids must not drive the terminal.
        text = _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
        print(f"\x1b[{style.value}m{text}\x1b[0m" if colour and style.value else text, file=stream)


def summary(run: Run) -> Iterator[Line]:
    named = [r for r in run.results if r.mutant.operator == NAMED]
    new = [r for r in run.results if r.mutant.operator != NAMED and not gate.is_known(run, r)]
    uncovered, survivors, errors = (
        [result for result in new if result.verdict is verdict]
        for verdict in (Verdict.NO_COVERAGE, Verdict.SURVIVED, Verdict.ERROR)
    )
    yield from _section(
        "Never covered", _by_place(run, uncovered), not_run(run) if uncovered else ""
    )
    yield from _section(
        "Survived", [[Line(_title(run, r)), *diff_lines(run, r)] for r in survivors]
    )
    yield from _section("Without a verdict", [_with_reason(run, result) for result in errors])
    failed = [result for result in named if gate.fails_the_gate(run, result)]
    yield from _section(
        "Named mutants not caught", [_with_reason(run, result) for result in failed]
    )
    idle = gate.idle_tests(run)
    yield from _section("Tests that execute code and kill nothing", [[Line(test)] for test in idle])
    yield from map(Line, (*run.notes, *_remarks(run, named)))
    judgement = gate.judge(run)
    yield Line(f"{gate.tally(run)} {run.seconds:.1f} s.", Style.HEADING)
    if judgement.causes:
        yield Line(f"The gate fails: {'; '.join(judgement.causes)}.", Style.BAD)
    else:
        yield Line("The gate holds.", Style.GOOD)


def not_run(run: Run) -> str:
    """The likeliest cause of uncovered mutants, if tests were left out."""
    numbers = {"deselected": run.suite.deselected, "skipped": len(run.suite.skipped)}
    parts = [
        f"{count(number, 'test')} {'was' if number == 1 else 'were'} {word}"
        for word, number in numbers.items()
        if number
    ]
    return f"{' and '.join(parts)}. A test that does not run covers nothing." if parts else ""


def diff_lines(run: Run, result: Result, most: int | None = MAX_DIFF_LINES) -> Iterator[Line]:
    change = diff(run.sources[result.mutant.path], result.mutant)
    lines = textwrap.dedent("\n".join(change.removed + change.added)).split("\n")
    split = len(change.removed)
    # On a long line, begin where the change can be seen.
    same = len(os.path.commonprefix([lines[0], lines[split]])) if change.added and split else 0
    skip = same - 40 if most and same > MAX_WIDTH - 40 else 0
    for sign, style, side in (("-", Style.BAD, lines[:split]), ("+", Style.GOOD, lines[split:])):
        for line in side[:most]:
            line = "..." + line[skip:] if skip else line
            yield Line(f"  {sign} {_clipped(line) if most else line}", style)
        if most and len(side) > most:
            yield Line(f"  {sign} ({count(len(side) - most, 'more line')})", style)


def _section(title: str, entries: list[list[Line]], closing: str = "") -> Iterator[Line]:
    if entries:
        yield Line(title, Style.HEADING)
        for entry in entries[:MAX_LISTED]:
            yield from (Line(f"  {text}", style) for text, style in entry)
        if len(entries) > MAX_LISTED:
            yield Line(f"  and {len(entries) - MAX_LISTED} more, which are in the report")
        if closing:
            yield Line(f"  {closing}", Style.BAD)
        yield Line()


def _by_place(run: Run, results: list[Result]) -> list[list[Line]]:
    entries = []
    for (path, scope), group in groupby(results, lambda r: (r.mutant.path, r.mutant.scope)):
        source, mutants = run.sources[path], [result.mutant for result in group]
        first, last = source.line(mutants[0].start), source.line(mutants[-1].start)
        place = f"{path}:{first}" + (f"-{last}" if last > first else "")
        entry = [Line(f"{place}{scope and ' in '}{scope}: {count(len(mutants), 'mutant')}")]
        # Of mutants inside one another, the outermost shows what never ran.
        shown_until = -1
        for mutant in mutants:
            if mutant.start >= shown_until:
                code = source.text[mutant.start : mutant.end].strip().partition("\n")[0].rstrip()
                entry.append(Line(f"  {source.line(mutant.start):>4}  {_clipped(code)}"))
                shown_until = mutant.end
        entries.append(entry[: MAX_DIFF_LINES + 1])
    return entries


def _title(run: Run, result: Result) -> str:
    mutant = result.mutant
    return f"{run.place(mutant)}{mutant.scope and ' in '}{mutant.scope}  [{mutant.id}]"


def _with_reason(run: Run, result: Result) -> list[Line]:
    return [Line(_title(run, result)), Line(f"  {result.reason}")]


def _remarks(run: Run, named: list[Result]) -> Iterator[str]:
    if named:
        caught = sum(result.verdict.detected for result in named)
        yield f"Named mutants caught by their tests: {caught} of {len(named)}."
    if known := sum(gate.is_known(run, result) for result in run.results):
        yield f"Listed in the baseline: {count(known, 'mutant')}."
    routes = Counter(result.route for result in run.results)
    slow = [
        f"{routes[r]} by {r.value}" for r in (Route.SUITE, Route.IMPORT, Route.PROCESS) if routes[r]
    ]
    if slow:
        yield f"Judged the slow way: {', '.join(slow)}."
    if run.reused:
        yield f"From the cache: {count(run.reused, 'verdict')}."


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_WIDTH else text[: MAX_WIDTH - 3] + "..."
