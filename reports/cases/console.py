"""The findings, the table of promise by target, and one tally for each target."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from redproof.reports.cases.results import Report, Verdict, tally
from redproof.reports.cases.words import LABELS, cell, explain, summary, worst
from redproof.reports.wording import printable_line

NEEDS_ACTION = (Verdict.BROKEN, Verdict.NOW_KEPT, Verdict.NO_VERDICT)
STYLES = {
    Verdict.KEPT: "green",
    Verdict.KNOWN_FAULT: "yellow",
    Verdict.BY_DESIGN: "cyan",
    Verdict.NOT_SUPPORTED: "dim",
    None: "dim",
}


def show(report: Report, console: Console) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(Text(text, style), soft_wrap=True)

    for target in report.targets:
        for case in target.cases:
            if case.verdict in NEEDS_ACTION:
                say(f"\n{LABELS[case.verdict].upper()} on {target.name}: {case.id}", "bold red")
                say(explain(case))
    console.print(_table(report))
    for target in report.targets:
        say(f"{target.name} {target.version}".strip() + f": {summary(tally(target.cases))}", "bold")
        if target.incomplete:
            why = "\n".join(map(printable_line, target.incomplete.splitlines()))
            say(f"  The run is incomplete: {why}", "red")
        elif all(case.verdict is Verdict.NOT_SUPPORTED for case in target.cases):
            say("  No case applied, so nothing was proved. Check the filter and the claims.")


def _table(report: Report) -> Table:
    table = Table("Promise", box=box.SIMPLE_HEAD)
    for target in report.targets:
        table.add_column(Text(target.name), overflow="fold")
    heading = None
    for (area, promise), row in report.matrix().items():
        if area != heading:
            heading = area
            table.add_row(Text(area, "bold"))
        cells = (Text(cell(counts), STYLES.get(worst(counts), "bold red")) for counts in row)
        table.add_row(Text(f"  {promise}"), *cells)
    return table
