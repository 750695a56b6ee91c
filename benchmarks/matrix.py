"""Write the tables of docs/matrix.md and docs/agents.md from whole runs of `redproof cases`.

    python benchmarks/matrix.py REPORT.json [MORE REPORTS]

A later report on the same target and version replaces the cases that it holds. Every failure needs
a reason: a framework has it among its known failures, and an agent in agent_findings.toml.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from redproof.fixtures.adapters.installed import AGENTS
from redproof.reports.cases.results import Case, Report, TargetResult, Verdict, tally
from redproof.reports.cases.words import cell

PAGES = [Path(__file__).parents[1] / "docs" / name for name in ("matrix.md", "agents.md")]
FINDINGS = Path(__file__).with_name("agent_findings.toml")
COUNTED = {
    "Kept": Verdict.KEPT,
    "Broken": Verdict.BROKEN,
    "By design": Verdict.BY_DESIGN,
    "No verdict": Verdict.NO_VERDICT,
    "Not supported": Verdict.NOT_SUPPORTED,
}


class Explanation(msgspec.Struct, forbid_unknown_fields=True):
    targets: list[str]
    cases: list[str]  # a name alone stands for all its parameters
    what: str
    by_design: bool = False


def name_of(case: Case) -> str:
    return case.id.partition("::")[2]


def read(paths: Sequence[str]) -> list[TargetResult]:
    found: dict[str, TargetResult] = {}
    for path in paths:
        for run in msgspec.json.decode(Path(path).read_bytes(), type=Report).targets:
            earlier = found.get(run.name, run)
            if run.incomplete or run.version != earlier.version:
                sys.exit(f"{path}: the run on {run.name} is incomplete, or of another version.")
            cases = {case.id: case for case in (*earlier.cases, *run.cases)}
            found[run.name] = replace(run, cases=list(cases.values()))
    every_case = {case.id for target in found.values() for case in target.cases}
    for target in found.values():
        if missing := every_case - {case.id for case in target.cases}:
            sys.exit("\n  ".join([f"The runs on {target.name} lack:", *sorted(missing)]))
    return sorted(found.values(), key=lambda target: (target.name in AGENTS, target.name))


def explained(target: TargetResult, explanations: Sequence[Explanation]) -> TargetResult:
    """Each failure as broken, by design or with no verdict, and with its reason as its note."""

    def one(case: Case) -> Case:
        if case.verdict is Verdict.KNOWN_FAULT:
            return replace(case, verdict=Verdict.BROKEN)
        if case.verdict in (Verdict.KEPT, Verdict.NOT_SUPPORTED, Verdict.BY_DESIGN):
            return case
        names = {name_of(case), name_of(case).partition("[")[0]}
        for each in explanations:
            if target.name in each.targets and names.intersection(each.cases):
                chosen = each.by_design and case.verdict is Verdict.BROKEN
                verdict = Verdict.BY_DESIGN if chosen else case.verdict
                return replace(case, verdict=verdict, note=each.what)
        sys.exit(
            f"{FINDINGS.name} lacks {name_of(case)}, which is {case.verdict} on {target.name}."
        )

    return replace(target, cases=list(map(one, target.cases)))


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def runs(report: Report) -> str:
    rows = (
        (
            f"`{target.name}`",
            target.version,
            *map(tally(target.cases).__getitem__, COUNTED.values()),
        )
        for target in report.targets
    )
    return table(("Target", "Version", *COUNTED), rows)


def matrix(report: Report) -> str:
    """Less the promises that no target here supports, and the repros, which repeat a case."""
    rows = (
        (promise, *(cell(counts).replace("not supported", "–") for counts in row))
        for (area, promise), row in report.matrix().items()
        if area != "repros" and any(set(counts) - {Verdict.NOT_SUPPORTED} for counts in row)
    )
    return table(("Promise", *(target.name for target in report.targets)), rows)


def failures(report: Report, verdict: Verdict) -> Iterator[tuple[str, str, str]]:
    """A row for each reason on the agents, with a case that shows it."""
    found: dict[str, dict[str, list[str]]] = {}
    for target in (each for each in report.targets if each.name in AGENTS):
        for case in target.cases:
            if case.verdict is verdict and case.area != "repros":
                found.setdefault(case.note, {}).setdefault(target.name, []).append(name_of(case))
    for reason, cases in sorted(found.items(), key=lambda row: (-len(row[1]), list(row[1]))):
        names = [name for each in cases.values() for name in each]
        yield ", ".join(cases), reason, f"`{max(names, key=names.count)}`"


def main() -> None:
    file = msgspec.toml.decode(FINDINGS.read_bytes(), type=dict[str, list[Explanation]])
    report = Report(1, [explained(target, file["finding"]) for target in read(sys.argv[1:])])
    head = ("Target", "What happens", "A case that shows it")
    parts = {
        "runs": runs(report),
        "matrix": matrix(report),
        "faults": table(head, failures(report, Verdict.BROKEN)),
        "choices": table(head, failures(report, Verdict.BY_DESIGN)),
    }
    marked = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in PAGES:
        text = marked.sub(lambda m: f"{m[1]}\n{parts[m[2]]}\n\n{m[3]}", page.read_text("utf-8"))
        page.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
