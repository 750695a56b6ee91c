"""redproof cases: which promises does an agent runtime break?"""

import argparse
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from rich.console import Console

from redproof.fixtures.adapters.load import BUILT_IN, load_target
from redproof.reports.cases.console import show
from redproof.reports.cases.html import to_html
from redproof.reports.cases.junit import to_junit
from redproof.reports.cases.results import Report
from redproof.reports.exits import Exit, NoEvidenceError, UsageError
from redproof.reports.wording import encodable
from redproof.runners.cases.preflight import check_known
from redproof.runners.cases.run import cases_folder, result_so_far, run_cases
from redproof.runners.supervisor import supervised


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Arguments after -- go to pytest: `-- -k cancel` selects cases."
    parser.add_argument(
        "--target",
        action="append",
        metavar="NAME|FILE",
        help=f"{', '.join(BUILT_IN)}, or a .toml or .py file; repeat it to compare targets",
    )
    parser.add_argument(
        "--jobs", type=int, default=os.cpu_count() or 1, metavar="N", help="cases to run at once"
    )
    parser.add_argument(
        "--out", type=Path, default=Path(".redproof"), metavar="DIR", help="where reports go"
    )


@supervised()
def run(options: argparse.Namespace) -> int:
    if options.jobs < 1:
        raise UsageError("--jobs must be 1 or more.")
    targets = {name: load_target(name) for name in options.target or ["reference"]}
    if len({target.name for target in targets.values()}) < len(targets):
        raise UsageError("Two targets have the same name. Give each a `name` of its own.")
    for target in targets.values():
        check_known(target, cases_folder())
    forms: dict[Path, Callable[[Report], bytes]] = {
        options.out / "cases.json": Report.to_json,
        options.out / "cases.xml": to_junit,
        options.out / "cases.html": to_html,
    }
    _prepare(options.out, *forms)
    results, out = [], options.out.absolute()
    for name, target in targets.items():
        print(f"Running the cases on {target.name}")
        try:
            results.append(run_cases(target, name, out, options.jobs, options.rest))
        except (NoEvidenceError, OSError) as error:
            results.append(result_so_far(target, out, encodable(str(error))))
        except KeyboardInterrupt:
            _report(Report(1, [*results, result_so_far(target, out, "it was interrupted")]), forms)
            raise
    return _report(Report(1, results), forms)


def _report(report: Report, forms: Mapping[Path, Callable[[Report], bytes]]) -> Exit:
    console = Console()
    show(report, console if console.is_terminal else Console(width=80 + 20 * len(report.targets)))
    for path, form in forms.items():
        try:
            path.write_bytes(form(report))
        except OSError as error:
            raise NoEvidenceError(f"{path}: cannot be written: {error.strerror}.") from None
    print(f"Reports: {', '.join(map(str, forms))}")
    return report.exit


def _prepare(out: Path, *reports: Path) -> None:
    try:
        if not out.exists():
            out.mkdir(parents=True)
            (out / ".gitignore").write_text("*\n")
        for report in reports:
            report.unlink(missing_ok=True)  # an old one must not pass for this run's
    except OSError as error:
        raise UsageError(f"{out}: cannot hold the reports: {error.strerror}.") from None
