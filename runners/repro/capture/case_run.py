"""Run one case in a pytest process of its own, and learn its verdict and what it did."""

import difflib
import subprocess
import tempfile
from pathlib import Path

import msgspec

from redproof.injectors.process.process import tail
from redproof.injectors.sweep import REPLAY_VARIABLE
from redproof.reports.cases.results import Case, Verdict
from redproof.reports.exits import NoEvidenceError, UsageError
from redproof.reports.repro.results import Result
from redproof.runners.cases.preflight import case_files
from redproof.runners.cases.run import NONE_SELECTED, cases_folder, pytest_for
from redproof.runners.repro.capture.case_log import Capture

_RESULTS = dict.fromkeys((Verdict.KEPT, Verdict.NOW_KEPT), Result.PASSES)
_RESULTS |= dict.fromkeys((Verdict.BROKEN, Verdict.KNOWN_FAULT, Verdict.BY_DESIGN), Result.FAILS)


class CaseRun(msgspec.Struct):
    judged: Case
    capture: Capture | None  # if its body raised
    exchange: str

    @property
    def result(self) -> Result:
        return _RESULTS.get(self.judged.verdict, Result.NO_VERDICT)


def run_case(case: str, point: str, target: str) -> CaseRun:
    """`case` is an id or a name. With no parameters it means them all, up to the first failure."""
    name = case.partition("::")[2] or case
    files, function = case_files(cases_folder()), name.partition("[")[0]
    if function not in files:
        close = difflib.get_close_matches(function, files, n=1)
        raise UsageError(f"no case is named {function}." + "".join(f" Try {c}." for c in close))
    if files[function].suffix != ".py":
        raise UsageError(f"that case is a repro already: {files[function]}")
    with tempfile.TemporaryDirectory(prefix="redproof-") as scratch:
        saved = Path(scratch, "run.json")
        command, env = pytest_for(files[function], target, Path(scratch), Path(scratch))
        command += ["-p", "redproof.runners.repro.capture.plugin", "-qra", "--tb=no"]
        command += [f"--redproof-case={name}", f"--redproof-capture={saved}"]
        env[REPLAY_VARIABLE] = point
        done = subprocess.run(command, env=env, capture_output=True, errors="replace")
        if done.returncode == NONE_SELECTED:
            raise UsageError(f"{function} has no parameters {name.removeprefix(function)}.")
        if not saved.exists():
            raise NoEvidenceError(f"{name} did not run.{tail(done.stdout + done.stderr)}")
        return msgspec.json.decode(saved.read_bytes(), type=CaseRun)
