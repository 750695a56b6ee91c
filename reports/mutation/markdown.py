"""mutation.md: a summary for a CI job's page or a pull request's comment."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat

from redproof.reports.markdown import code_block, code_span
from redproof.reports.mutation import gate
from redproof.reports.mutation.console import not_run, others_on_line
from redproof.reports.mutation.findings import (
    MAX_REASON,
    Finding,
    Level,
    details,
    findings,
    lines_of,
    outcome,
    reason,
)
from redproof.reports.mutation.model import NAMED, Result, Run, Verdict
from redproof.reports.wording import clipped, count

MAX_BYTES = 60_000
"""Within the 65,536 characters of a GitHub comment, and far within a job summary's 1 MiB."""
MAX_LISTED = 50
_RESERVED = 2_000
"""For the headings and closing lines of sections that come when the room is used up."""


def to_markdown(run: Run) -> bytes:
    judgement, found = gate.judge(run), findings(run)
    failing, survivors = (lines_of(run, found, x) for x in (Level.ERROR, Level.WARNING))
    waived, idle = run.having(Verdict.IGNORED), gate.idle_tests(run)
    causes = (f"- {_span(c) if c in run.faults else c}\n" for c in judgement.causes)
    summary = _Summary(f"## redproof: {outcome(run, judgement).lower()}\n\n")
    summary.add(f"{' '.join(_remarks(run, found))}\n\n")
    summary.section("Causes", len(judgement.causes), causes)
    for title, lines in (("Mutants that fail the gate", failing), ("Survived", survivors)):
        entries, sizes = (_entry(run, line) for line in lines), [*map(len, lines)]
        summary.section(title, sum(sizes), entries, lines is survivors, sizes)
    summary.section("Waived", len(waived), (_waiver(run, r) for r in waived), folded=True)
    summary.section("Tests that execute code and kill nothing", len(idle), _list(idle), folded=True)
    summary.section("Notes", len(run.notes), _list(run.notes), folded=True)
    return bytes(summary.text)


class _Summary:
    """Filled in order of importance, with whole entries while there is room."""

    def __init__(self, heading: str) -> None:
        self.text = bytearray(heading.encode())

    def add(self, text: str) -> None:
        self.text += text.encode()

    def section(
        self,
        title: str,
        total: int,
        entries: Iterable[str],
        folded: bool = False,
        sizes: Iterable[int] = (),
    ) -> None:
        """`sizes` say for how many of the total each entry stands, if not for one."""
        if not total:
            return
        title = f"{title} ({total})"
        self.add(f"<details><summary>{title}</summary>\n\n" if folded else f"### {title}\n\n")
        for entry, size in zip(islice(entries, MAX_LISTED), chain(sizes, repeat(1)), strict=False):
            if len(self.text) + len(entry.encode()) > MAX_BYTES - _RESERVED:
                break
            self.add(entry)
            total -= size
        if total:
            self.add(f"\n{total} more in mutation.html.\n")
        self.add("\n</details>\n\n" if folded else "\n")


def _remarks(run: Run, found: list[Finding]) -> Iterator[str]:
    yield gate.tally(run)
    if named := [result for result in run.results if result.mutant.operator == NAMED]:
        caught = sum(result.verdict.detected for result in named)
        yield f"Named mutants caught by their tests: {caught} of {len(named)}."
    if known := sum(gate.is_known(run, finding.result) for finding in found):
        yield f"Listed in the baseline: {count(known, 'mutant')}."
    if run.having(Verdict.NO_COVERAGE) and (left_out := not_run(run)):
        yield left_out


def _entry(run: Run, line: list[Finding]) -> str:
    finding = line[0]
    mutant = finding.result.mutant
    scope = f" in {_span(mutant.scope)}" if mutant.scope else ""
    block = code_block("\n".join(details(run, finding.result)), "diff")
    title = f"**{finding.title}** at {_span(run.place(mutant))}{scope}, mutant {_span(mutant.id)}"
    return f"{title}{others_on_line(line)}\n{block}\n"


def _waiver(run: Run, result: Result) -> str:
    mutant = result.mutant
    return f"- {_span(run.place(mutant))}, mutant {_span(mutant.id)}: {_span(reason(result))}\n"


def _list(texts: list[str]) -> Iterator[str]:
    return (f"- {_span(text)}\n" for text in texts)


def _span(text: str) -> str:
    return code_span(clipped(text, MAX_REASON))
