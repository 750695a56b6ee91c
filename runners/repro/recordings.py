"""The steps and answers that a recording makes."""

import json
from pathlib import Path

from redproof.fixtures.provider import Request
from redproof.fixtures.provider.protocols import protocol_for
from redproof.fixtures.provider.protocols.base import RefusalError
from redproof.fixtures.recording import ChangedError, Recording
from redproof.fixtures.recording.asked import Asked
from redproof.fixtures.repro.script import Table
from redproof.reports.exits import UsageError
from redproof.runners.repro.capture.case_log import Capture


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
