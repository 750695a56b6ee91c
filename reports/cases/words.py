"""Verdicts and findings in words, for every form of the report."""

from collections import Counter

from redproof.reports.cases.results import Case, Moment, Verdict
from redproof.reports.wording import printable_line

# The worst first.
LABELS = {
    Verdict.BROKEN: "broken",
    Verdict.NOW_KEPT: "known but now kept",
    Verdict.NO_VERDICT: "no verdict",
    Verdict.KNOWN_FAULT: "known fault",
    Verdict.BY_DESIGN: "by design",
    Verdict.KEPT: "kept",
    Verdict.NOT_SUPPORTED: "not supported",
}
TIMELINE_ROWS = 40


def worst(counts: Counter[Verdict]) -> Verdict | None:
    return next((verdict for verdict in LABELS if counts[verdict]), None)


def cell(counts: Counter[Verdict]) -> str:
    """A promise's worst verdict, with the share of its cases if they differ."""
    verdict = worst(counts)
    if verdict is None:
        return "not run"
    share = f" {counts[verdict]}/{counts.total()}" if counts[verdict] < counts.total() else ""
    return LABELS[verdict] + share


def summary(counts: Counter[Verdict]) -> str:
    parts = [f"{counts[verdict]} {label}" for verdict, label in LABELS.items() if counts[verdict]]
    return ", ".join(parts) or "no case ran"


def row(moment: Moment) -> str:
    return f"{moment.seconds:6.3f}s  {moment.task or '-':<7} {moment.kind:<7} {moment.text}"


def timeline(moments: list[Moment]) -> list[str]:
    rows = list(map(row, moments))
    if len(rows) > TIMELINE_ROWS:
        half = TIMELINE_ROWS // 2
        rows[half:-half] = [f"... {len(rows) - TIMELINE_ROWS} more in the JSON report"]
    return rows


def explain(case: Case) -> str:
    fields = {"promise": [case.promise], "known": case.note.splitlines()}
    if case.verdict is Verdict.NOW_KEPT:
        fields["next"] = ["It passes now. Remove it from the target's known failures."]
    if finding := case.finding:
        fields |= {
            "input": finding.input,
            "expected": [finding.expected],
            "happened": finding.happened.splitlines(),
            "timeline": timeline(finding.timeline),
            "logs": [finding.logs] if finding.logs else [],
        }
    elif case.logs:
        fields["logs"] = [case.logs]
    fields["rerun"] = [case.rerun]
    return "\n".join(
        f"  {'' if place else name:<9}{printable_line(line)}"
        for name, lines in fields.items()
        for place, line in enumerate(lines)
    )
