"""Run the shipped cases on one target, in a pytest process of their own."""

import importlib.util
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from redproof.fixtures.adapters import Target
from redproof.fixtures.trial.tools import describe
from redproof.reports.cases.results import Case, TargetResult
from redproof.reports.exits import UsageError
from redproof.reports.wording import printable_line
from redproof.runners.cases.collector import collected
from redproof.runners.cases.preflight import check_wiring
from redproof.runners.supervisor import call

AREAS = (
    *("parsers", "tasks", "flows", "cancellation", "recovery", "collaboration"),
    *("attachments", "resources", "repros"),
)
PASSED, FAILED, USAGE, NONE_SELECTED = 0, 1, 4, 5  # pytest's exit codes


def cases_folder() -> Path:
    spec = importlib.util.find_spec("redproof.cases")
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).resolve().parent


def pytest_for(
    selected: Path, name: str, scratch: Path, out: Path
) -> tuple[list[str], dict[str, str]]:
    """The command and the environment that run a file or a folder of cases on a target."""
    cases, settings = cases_folder(), scratch / "pytest.ini"
    settings.touch()
    # The settings and the plugins of the user's own project must not change a verdict.
    env = os.environ | {
        "PYTEST_ADDOPTS": "",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "HYPOTHESIS_STORAGE_DIRECTORY": str(out / "hypothesis"),
    }
    command = [
        *(sys.executable, "-P", "-m", "pytest", str(selected), "--import-mode=importlib"),
        *("-c", str(settings), f"--rootdir={cases.parent}", f"--confcutdir={cases}"),
        *("-p", "no:cacheprovider", f"--redproof-target={name}", f"--basetemp={scratch}/t"),
    ]
    return command, env


def _verdicts(target: Target, out: Path) -> Path:
    return out / "cases" / re.sub(r"\W+", "-", target.name) / "verdicts.jsonl"


def run_cases(
    target: Target, name: str, out: Path, jobs: int, arguments: Sequence[str]
) -> TargetResult:
    """`name` is what the user called the target. The cases' logs go under `out`."""
    verdicts = _verdicts(target, out)
    shutil.rmtree(logs := verdicts.parent, ignore_errors=True)
    checked = check_wiring(target, logs / "ordinary")
    shutil.rmtree(logs, ignore_errors=True)
    logs.mkdir(parents=True)
    verdicts.touch()
    with tempfile.TemporaryDirectory(prefix="redproof-") as scratch:
        command, env = pytest_for(cases_folder(), name, Path(scratch), out)
        if target.adapter:
            print(f"Its tools: {printable_line(describe(checked.tools))}")
            survey = Path(scratch, "survey.json")  # so that every worker judges by the same one
            survey.write_bytes(msgspec.json.encode((checked.tools, checked.habits)))
            command.append(f"--redproof-survey={survey}")
        command += [
            *("-p", "xdist.plugin", f"--redproof-logs={logs}"),
            *("-p", "redproof.runners.cases.collector", f"--redproof-verdicts={verdicts}"),
            *(f"-n{jobs if jobs > 1 else 0}", "--dist=worksteal", "-qq", "--no-summary"),
            *arguments,
        ]
        code = call(command, env)
        if code == USAGE:
            raise UsageError("pytest refused the arguments after `--`.")
    early = code not in (PASSED, FAILED, NONE_SELECTED)
    return result_so_far(target, out, f"pytest stopped, with the exit code {code}" * early)


def result_so_far(target: Target, out: Path, cut_short: str) -> TargetResult:
    """What the latest run on the target has found. `cut_short` says why it ended, if early."""
    cases, missing = collected(_verdicts(target, out))
    incomplete = "\n".join(filter(None, (cut_short, missing)))
    return TargetResult(target.name, target.version, sorted(cases, key=_place), incomplete or None)


def _place(case: Case) -> tuple[int, str, str]:
    return AREAS.index(case.area) if case.area in AREAS else len(AREAS), case.promise, case.id
