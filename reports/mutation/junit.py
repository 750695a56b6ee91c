"""mutation.junit.xml: a suite for each file with a case for each mutant, and one for the gate.

It is written as text: ElementTree is slow to import and to write, and every run pays.
"""

from collections import Counter
from html import escape
from typing import NamedTuple

from redproof.reports.mutation import gate
from redproof.reports.mutation.explain import rerun_command
from redproof.reports.mutation.findings import ADVICE, Finding, Level, findings, headline, reason
from redproof.reports.mutation.model import Result, Run, Verdict
from redproof.reports.wording import printable

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


class _Case(NamedTuple):
    name: str
    tag: str = ""
    """Empty if it passed."""
    message: str = ""
    text: str = ""


def to_junit(run: Run) -> bytes:
    found = {finding.result.mutant.id: finding for finding in findings(run)}
    # Some causes, such as the score, are no single mutant's.
    causes = "; ".join(gate.judge(run).causes)
    suites = {"redproof mutate": [_Case("the gate", causes and "failure", causes, gate.tally(run))]}
    for result in run.results:
        case = _case(run, result, found.get(result.mutant.id))
        suites.setdefault(result.mutant.path, []).append(case)
    totals = _counts([case for cases in suites.values() for case in cases])
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        f'<testsuites name="redproof mutate" time="{run.seconds:.3f}" {totals}>',
    ]
    for name, cases in suites.items():
        group = _text(name)
        lines.append(f'  <testsuite name="{group}" {_counts(cases)}>')
        lines += (_element(group, case) for case in cases)
        lines.append("  </testsuite>")
    return "\n".join([*lines, "</testsuites>\n"]).encode()


def _case(run: Run, result: Result, finding: Finding | None) -> _Case:
    mutant = result.mutant
    # No line number in the name: a CI server follows a case from run to run by it.
    name = f"{mutant.scope} {mutant.operator} [{mutant.id}]".lstrip()
    if finding and finding.level is Level.ERROR:
        message = headline(run, finding)
        lines = [f"{run.place(mutant)}: {message}", reason(result), ADVICE[finding.kind]]
        text = "\n".join([*filter(None, lines), f"Rerun: {rerun_command(run, result)}"])
        return _Case(name, "error" if result.verdict is Verdict.ERROR else "failure", message, text)
    if finding:
        # A survivor did not pass, but a failure here would turn red a build whose gate holds.
        return _Case(name, "skipped", headline(run, finding), run.place(mutant))
    if result.verdict.detected:
        return _Case(name)
    if result.verdict is Verdict.IGNORED:
        return _Case(name, "skipped", f"Waived: {reason(result)}")
    return _Case(name, "skipped", "Covered, and not judged" if run.reach_only else "Not judged")


def _counts(cases: list[_Case]) -> str:
    tags = Counter(case.tag for case in cases)
    counted = (f'{name}="{tags[tag]}"' for name, tag in _COUNTED.items())
    return " ".join([f'tests="{len(cases)}"', *counted])


def _element(group: str, case: _Case) -> str:
    start = f'    <testcase classname="{group}" name="{_text(case.name)}"'
    if not case.tag:
        return f"{start}/>"
    inner = f'<{case.tag} message="{_text(case.message)}">{_text(case.text)}</{case.tag}>'
    return f"{start}>{inner}</testcase>"


def _text(text: str) -> str:
    return escape(printable(text))
