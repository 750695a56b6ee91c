"""A title that says what happened: on which target, after what, and with which result."""

from collections.abc import Iterator

from redproof.fixtures.repro.compare import shortened
from redproof.fixtures.repro.script import Table

_EVENTS = {"cancel": "a cancel", "kill": "SIGKILL", "restart": "SIGKILL", "crash": "a crash"}
_WAITS = {"exit": "a tool's process kept running", "hangup": "its request stayed open"}


def title(target: str, table: Table, happened: str) -> str:
    """`table` has the case's answers and steps, and `happened` is its finding."""
    causes = list(dict.fromkeys(_causes(table)))[-3:]
    after = f", after {' and '.join(causes)}" if causes else ""
    return shortened(f"{target}{after}: {_result(table['step'][-1], happened)}")


def _result(ending: Table, happened: str) -> str:
    """A finding that is a bare comparison or a wait does not say of what."""
    if happened.startswith("it gave") and ending.get("expect") == "file" and "is" in ending:
        seen, wanted = (repr(ending[k]) if ending[k] else "nothing" for k in ("seen", "is"))
        return f"{ending['path']} held {seen}, where {wanted} was expected"
    waits = (words for key, words in _WAITS.items() if key in ending)
    return next(waits, happened.splitlines()[0])


def _causes(table: Table) -> Iterator[str]:
    for answer in table["model"]:
        for fault in [{"status": answer.get("fail")}, *answer.get("faults", ())]:
            if fault.get("kind", "status") != "status":
                yield f"the fault {fault['kind']}"
            elif fault["status"]:
                yield f"a {fault['status']}"
    yield from (_EVENTS[step["do"]] for step in table["step"] if step.get("do") in _EVENTS)
