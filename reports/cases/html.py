"""cases.html: the matrix of promise by target. Each cell leads to its cases."""

from collections import Counter
from collections.abc import Iterator
from html import escape
from pathlib import Path

from redproof.reports import page
from redproof.reports.cases.results import Case, Report, TargetResult, Verdict, tally
from redproof.reports.cases.words import LABELS, cell, explain, summary, worst
from redproof.reports.exits import Exit

_LOOKS = {
    Verdict.BROKEN: ("✗", "bad"),
    Verdict.NOW_KEPT: ("↑", "bad"),
    Verdict.NO_VERDICT: ("!", "odd"),
    Verdict.KNOWN_FAULT: ("▲", "warn"),
    Verdict.BY_DESIGN: ("~", "quiet"),
    Verdict.KEPT: ("✓", "good"),
    Verdict.NOT_SUPPORTED: ("∅", "quiet"),
}
_OUTCOMES = {
    Exit.HOLDS: "The cases pass",
    Exit.FAILS: "The cases fail",
    Exit.NO_EVIDENCE: "The cases give too little evidence",
}
_UNREMARKABLE = {Verdict.KEPT, Verdict.NOT_SUPPORTED}


def to_html(report: Report) -> bytes:
    outcome, holds = _OUTCOMES[report.exit], report.exit is Exit.HOLDS
    causes = [f"{_name(t)}: {_cause(t)}" for t in report.targets if t.exit is not Exit.HOLDS]
    facts = " ".join(f"{_name(t)}: {summary(tally(t.cases))}." for t in report.targets)
    body = (
        page.banner("redproof cases", outcome, holds, causes, facts),
        "<main>",
        *_matrix(report),
        *_sections(report),
        "</main>",
    )
    return page.document(
        f"redproof: {outcome}", "\n".join(body), Path(__file__).with_name("page.css")
    )


def _name(target: TargetResult) -> str:
    return f"{target.name} {target.version}".strip()


def _cause(target: TargetResult) -> str:
    failing = (Verdict.BROKEN, Verdict.NOW_KEPT, Verdict.NO_VERDICT)
    counts = tally(case for case in target.cases if case.verdict in failing)
    parts = [summary(counts)] if counts else []
    if target.incomplete:
        parts.append(f"the run is incomplete: {target.incomplete}")
    return "; ".join(parts) or "no case applied, so nothing was proved"


def _matrix(report: Report) -> Iterator[str]:
    names = "".join(f'<th scope="col">{escape(_name(t))}</th>' for t in report.targets)
    yield '<div class="scroll"><table id="matrix">'
    yield f'<thead><tr><th scope="col">Promise</th>{names}</tr></thead>'
    areas: dict[str, list[str]] = {}
    for row, ((area, promise), columns) in enumerate(report.matrix().items()):
        cells = "".join(_cell(counts, f"{row}-{column}") for column, counts in enumerate(columns))
        areas.setdefault(area, []).append(f'<tr><th scope="row">{escape(promise)}</th>{cells}</tr>')
    width = len(report.targets) + 1
    for area, rows in areas.items():
        yield f'<tbody><tr><th scope="rowgroup" colspan="{width}">{escape(area)}</th></tr>'
        yield from (*rows, "</tbody>")
    yield "</table></div>"


def _cell(counts: Counter[Verdict], key: str) -> str:
    if (verdict := worst(counts)) is None:
        return f'<td class="faint">{cell(counts)}</td>'
    return f'<td><a id="cell-{key}" href="#cases-{key}">{_badge(verdict, cell(counts))}</a></td>'


def _sections(report: Report) -> Iterator[str]:
    for row, (area, promise) in enumerate(report.matrix()):
        for column, target in enumerate(report.targets):
            cases = [case for case in target.cases if (case.area, case.promise) == (area, promise)]
            calm = all(case.verdict in _UNREMARKABLE for case in cases)
            yield f'<section id="cases-{row}-{column}"{" class=calm" if calm else ""}>'
            yield f"<h2>{escape(_name(target))}: {escape(promise)}</h2>"
            yield from map(_case, sorted(cases, key=lambda c: list(LABELS).index(c.verdict)))
            yield f'<p><a href="#cell-{row}-{column}">Back to the matrix</a></p></section>'


def _case(case: Case) -> str:
    return (
        f"<details><summary>{_badge(case.verdict, LABELS[case.verdict])} "
        f"<code>{escape(case.id)}</code></summary><pre>{escape(explain(case))}</pre></details>"
    )


def _badge(verdict: Verdict, text: str) -> str:
    sign, tone = _LOOKS[verdict]
    return f'<span class="badge {tone}"><span aria-hidden="true">{sign}</span> {text}</span>'
