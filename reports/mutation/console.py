"""A run on the console: what needs action, then one tally."""

import os
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sized
from enum import Enum
from itertools import groupby
from typing import NamedTuple, TextIO

from redproof.reports.mutation import gate
from redproof.reports.mutation.diff import diff
from redproof.reports.mutation.model import NAMED, Mutant, Result, Route, Run, Source, Verdict
from redproof.reports.mutation.ranking import by_line, rank
from redproof.reports.wording import clipped, count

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
    survivors.sort(key=lambda result: rank(run, result.mutant))
    yield from _section("Survived", [_survivor(run, line) for line in by_line(run, survivors)])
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
            yield Line(f"  {sign} {clipped(line, MAX_WIDTH) if most else line}", style)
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
    entries, unrun = [], (Verdict.NO_COVERAGE, Verdict.IGNORED)
    reached = {run.place(r.mutant) for r in run.results if results and r.verdict not in unrun}
    for (path, scope), group in groupby(results, lambda r: (r.mutant.path, r.mutant.scope)):
        source, found = run.sources[path], list(group)
        mutants = [result.mutant for result in found]
        first, last = source.line(mutants[0].start), source.line(mutants[-1].start)
        place = f"{path}:{first}" + (f"-{last}" if last > first else "")
        entry = [Line(f"{place}{scope and ' in '}{scope}: {count(len(mutants), 'mutant')}")]
        for on_line in by_line(run, found)[:MAX_DIFF_LINES]:
            unreached = [result.mutant for result in on_line]
            entry += _unreached(source, unreached, run.place(unreached[0]) in reached)
        entries.append(entry)
    return entries


def _unreached(source: Source, mutants: list[Mutant], is_partial: bool) -> Iterator[Line]:
    """Their whole line, with a mark under the parts that never ran, if others have."""
    number = source.line(mutants[0].start)
    start = source.offset(number, 1)
    line = source.text[start : start + 10_000].partition("\n")[0].rstrip()
    indent = len(line) - len(line.lstrip())
    marks = "".join(
        "^" if any(m.start <= start + at < m.end for m in mutants) else " "
        for at in range(indent, len(line))
    )
    # On a long line, begin where the place can be seen.
    skip = max(marks.find("^") - 40, 0) if len(marks) > MAX_WIDTH else 0
    lead = "..." if skip else ""
    yield Line(f"  {number:>4}  {clipped(lead + line[indent + skip :], MAX_WIDTH)}")
    if is_partial:
        yield Line(f"{' ' * (8 + len(lead))}{marks[skip:][: MAX_WIDTH - 3]}".rstrip(), Style.BAD)


def _survivor(run: Run, line: list[Result]) -> list[Line]:
    return [Line(f"{_title(run, line[0])}{others_on_line(line)}"), *diff_lines(run, line[0])]


def others_on_line(line: Sized) -> str:
    return f", and {len(line) - 1} more on this line" if len(line) > 1 else ""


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
    ways = Counter(
        result.route in (Route.SUITE, Route.PROCESS)
        for result in run.having(Verdict.SURVIVED)
        if result.mutant.operator != NAMED
    )
    if ways[True]:
        yield f"Confirmed by the whole suite: {count(ways[True], 'survivor')}."
    if ways[False]:
        yield f"Unconfirmed, so other tests may kill them: {count(ways[False], 'survivor')}."
    if run.reused:
        yield f"From the cache: {count(run.reused, 'verdict')}."
