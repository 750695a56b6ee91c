"""What a new repro is made from: a failed case, one point of its sweep, or a recording."""

import difflib
import json
import subprocess
import tempfile
from pathlib import Path

import msgspec

from redproof.fixtures.provider import Request
from redproof.fixtures.provider.protocols import protocol_for
from redproof.fixtures.provider.protocols.base import RefusalError
from redproof.fixtures.recording import ChangedError, Recording
from redproof.fixtures.recording.asked import Asked
from redproof.fixtures.repro.script import Table
from redproof.injectors.process.process import tail
from redproof.injectors.sweep import REPLAY_VARIABLE
from redproof.reports.exits import NoEvidenceError, UsageError
from redproof.runners.cases.preflight import case_files
from redproof.runners.cases.run import NONE_SELECTED, cases_folder, pytest_for
from redproof.runners.repro.capture.case_log import Capture


def from_case(case: str, point: str | None, target: str) -> Capture:
    """`case` is a case's id or name, and `point` what its replay sets REDPROOF_POINT to."""
    name = case.partition("::")[2] or case
    files, function = case_files(cases_folder()), name.partition("[")[0]
    if function not in files:
        close = difflib.get_close_matches(function, files, n=1)
        raise UsageError(f"no case is named {function}." + "".join(f" Try {c}." for c in close))
    if files[function].suffix != ".py":
        raise UsageError(f"that case is a repro already: {files[function]}")
    with tempfile.TemporaryDirectory(prefix="redproof-") as scratch:
        saved = Path(scratch, "capture.json")
        command, env = pytest_for(files[function], target, Path(scratch), Path(scratch))
        command += ["-p", "redproof.runners.repro.capture.plugin", "-qra", "--tb=no"]
        command += [f"--redproof-case={name}", f"--redproof-capture={saved}"]
        env[REPLAY_VARIABLE] = (point or "").removeprefix(f"{REPLAY_VARIABLE}=")
        done = subprocess.run(command, env=env, capture_output=True, errors="replace")
        if done.returncode == NONE_SELECTED:
            raise UsageError(f"{function} has no parameters {name.removeprefix(function)}.")
        if not saved.exists():
            # pytest also fails a known fault that passed, which would only confuse here.
            output = "" if "1 failed" in done.stdout else tail(done.stdout + done.stderr)
            raise NoEvidenceError(f"{name} did not fail on {target}, so there is no repro.{output}")
        capture = msgspec.json.decode(saved.read_bytes(), type=Capture)
    if point and point.removeprefix(f"{REPLAY_VARIABLE}=") != capture.point:
        raise UsageError(
            f"{name} has no point {point}. Copy one from a replay line, such as cut:0."
        )
    return capture


def from_recording(path: Path, state: str | None) -> Capture:
    """Each new prompt is a task of one session. The last is to end in `state`."""
    try:
        recording = Recording.load(path)
    except ChangedError as error:
        raise UsageError(str(error)) from None
    prompts: dict[tuple[int, str], None] = {}
    for exchange in recording.exchanges:
        prompts |= dict.fromkeys(_prompt(exchange.request))
    if not prompts:
        raise UsageError(f"{path}: it holds no prompt to a model, so no task can be made of it.")
    steps: list[Table] = []
    for _, prompt in prompts:
        steps += [{"do": "submit", "prompt": prompt, "session": "recorded"}, {"do": "wait"}]
    last = recording.exchanges[-1].response
    spoilt = last.cut or last.raw().status >= 400
    ending = {"is_not": "done"} if spoilt and not state else {"is": state or "done"}
    table = {
        "title": f"The exchange in {path.name} ends wrongly",
        "check_history": False,
        "model": recording.script().table()["step"],
        "step": steps[:-1],
    }
    return Capture(table, [{"expect": "state"} | ending])


def _prompt(asked: Asked) -> list[tuple[int, str]]:
    """If the user spoke last: how many turns came before, and the words."""
    request = Request(asked.method, asked.path, asked.query, {}, asked.body.encode())
    if (protocol := protocol_for(asked.method, asked.path)) is None:
        return []
    try:
        request.json = json.loads(asked.body)
        protocol.read(request, {})
    except (ValueError, RecursionError, RefusalError):
        return []
    last = request.messages[-1:]
    return [(len(request.messages), each.text) for each in last if each.role == "user"]
