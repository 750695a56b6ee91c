"""Log the calls that a case makes of a target's single functions."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from redproof.fixtures.repro.compare import Error
from redproof.fixtures.repro.script import Table
from redproof.fixtures.repro.values import from_bytes
from redproof.runners.repro.capture.case_log import CaseLog


def logged(fixtures: Mapping[str, Any], log: CaseLog) -> dict[str, object]:
    """Those of a case's fixtures that are such functions, each in a form that logs its calls."""
    return {name: partial(_call, log, name, fixtures[name]) for name in fixtures.keys() & _KEYS}


def _call(log: CaseLog, name: str, function: Callable[..., object], *given: Any) -> object:
    given = (list(given[0]),) if name == "parse_stream" else given
    step = {"expect": name} | _KEYS[name](log, *given)
    try:
        result = function(*given)
    except Exception as error:
        log.saw(step, Error(type(error).__name__))
        raise
    log.saw(step, result)
    return result


def _page(log: CaseLog, workspace: Path, name: str, offset: int) -> Table:
    return {"path": log.keep(workspace / name, name), "offset": offset}


def _busy(log: CaseLog, status: str, activity: Path, now: float) -> Table:
    return {"status": status, "log": log.keep(activity, activity.name), "now": now}


_KEYS: dict[str, Callable[..., Table]] = {
    "bad_citations": lambda _, text, known: {"text": text, "known": sorted(known)},
    "parse_text_calls": lambda _, text: {"text": text},
    "parse_stream": lambda _, chunks: {"chunks": [from_bytes(chunk) for chunk in chunks]},
    "read_page": _page,
    "is_busy": _busy,
}
