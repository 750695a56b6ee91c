"""The failure that a repro states."""

import re
from fnmatch import fnmatchcase

from redproof.fixtures.repro import Outcome, Repro, Result
from redproof.fixtures.repro.compare import shown
from redproof.fixtures.repro.script import Table


def is_the_failure(repro: Repro, outcome: Outcome) -> bool:
    """In a repro that has been cleaned, the stated step may see stars where it saw a secret."""
    if outcome.result is Result.FAILS:
        return True
    if outcome.step is None or outcome.step != repro.stated:
        return False
    pattern = re.sub(r"[?[]", r"[\g<0>]", shown(outcome.seen, sort=True))
    return fnmatchcase(shown(repro.steps[outcome.step].seen, sort=True), pattern)


def stating(table: Table, outcome: Outcome) -> Table:
    """The table, with the outcome's failure as the one that was seen."""
    if outcome.step is None:  # it names a case
        return table
    steps = [{key: step[key] for key in step if key != "seen"} for step in table["step"]]
    steps[outcome.step]["seen"] = outcome.seen
    return table | {"step": steps}


def showing(table: Table, exchange: str) -> Table:
    """The table, with this as what was sent and answered."""
    found = table.get("found", {}) | {"exchange": exchange}
    return table | {"found": {key: value for key, value in found.items() if value}}
