"""mutation.html: the source with its mutants in place. page.js draws it from the data here."""

from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from redproof.reports import page
from redproof.reports.mutation import gate
from redproof.reports.mutation.console import not_run
from redproof.reports.mutation.explain import rerun_command
from redproof.reports.mutation.findings import ADVICE, Kind, Level, findings, outcome
from redproof.reports.mutation.model import NAMED, Run, Verdict

_HERE = Path(__file__).parent


class _Look(NamedTuple):
    word: str
    sign: str
    tone: str


# The worst first.
_LOOKS = {
    Verdict.ERROR: _Look("without a verdict", "!", "odd"),
    Verdict.NO_COVERAGE: _Look("never covered", "∅", "bad"),
    Verdict.SURVIVED: _Look("survived", "▲", "warn"),
    Verdict.PENDING: _Look("not judged", "?", "quiet"),
    Verdict.IGNORED: _Look("waived", "~", "quiet"),
    Verdict.TIMEOUT: _Look("timed out", "∞", "good"),
    Verdict.KILLED: _Look("killed", "✓", "good"),
}


class _Mutant(msgspec.Struct, omit_defaults=True, rename="camel", gc=False):
    id: str
    start: int
    end: int
    replacement: str
    operator: str
    scope: str
    verdict: Verdict
    ran: int
    """This and `killed_by` are places in the table of groups of tests."""
    killed_by: int
    reason: str = ""
    static: bool = False
    named: bool = False
    listed: Verdict | None = None
    """What the baseline says."""
    fails: bool = False
    kind: Kind | None = None
    rerun: str = ""


def to_html(run: Run) -> bytes:
    judgement = gate.judge(run)
    title = outcome(run, judgement)
    facts = f"{gate.tally(run)} {not_run(run)}".rstrip()
    notes = "".join(f"<li>{escape(note)}</li>" for note in run.notes)
    # With no "<" in it, the data can neither end its element nor open a comment.
    data = msgspec.json.encode(_data(run)).decode().replace("<", "\\u003c")
    body = (
        page.banner("redproof mutate", title, not judgement.causes, judgement.causes, facts),
        notes and f'<ul id="notes" class="faint">{notes}</ul>',
        (_HERE / "page.html").read_text("utf-8"),
        f'<script id="data" type="application/json">{data}</script>',
    )
    return page.document(f"redproof: {title}", "".join(body), _HERE / "page.css", _HERE / "page.js")


def _data(run: Run) -> dict[str, Any]:
    found = {finding.result.mutant.id: finding for finding in findings(run)}
    known = run.known or {}
    # Most mutants share their tests with their neighbours, so each group is stored once.
    groups: dict[tuple[str, ...], int] = {}
    files: dict[str, list[_Mutant]] = {}
    for result in run.results:
        mutant = result.mutant
        entry = _Mutant(
            mutant.id,
            mutant.start,
            mutant.end,
            mutant.replacement,
            mutant.operator,
            mutant.scope,
            result.verdict,
            groups.setdefault(result.covered_by, len(groups)),
            groups.setdefault(result.killed_by, len(groups)),
            result.reason,
            result.static,
            mutant.operator == NAMED,
            known.get(mutant.id),
        )
        if finding := found.get(mutant.id):
            entry.fails, entry.kind = finding.level is Level.ERROR, finding.kind
            entry.rerun = rerun_command(run, result)
        files.setdefault(mutant.path, []).append(entry)
    tests = {test: n for n, test in enumerate(sorted(set().union(*groups)))}
    looks = _LOOKS | ({Verdict.PENDING: _Look("covered", "•", "good")} if run.reach_only else {})
    return {
        "verdicts": {verdict: look._asdict() for verdict, look in looks.items()},
        "advice": ADVICE,
        "files": [
            {"path": path, "text": run.sources[path].text, "mutants": files[path]}
            for path in sorted(files)
        ],
        "tests": list(tests),
        "groups": [list(map(tests.__getitem__, group)) for group in groups],
        "matrix": run.matrix,
        "idle": [tests[test] for test in gate.idle_tests(run)],
    }
