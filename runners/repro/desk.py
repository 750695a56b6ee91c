"""What the subcommands share: the permission to play a file, and output that holds no secret."""

import re
import shlex
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from redproof.fixtures.adapters import Target
from redproof.fixtures.adapters.load import BUILT_IN, load_target
from redproof.fixtures.repro import Outcome, Repro, Result
from redproof.fixtures.repro.compare import shown
from redproof.fixtures.repro.hazards import commands
from redproof.fixtures.repro.privacy import Redactor
from redproof.fixtures.repro.script import Table
from redproof.fixtures.repro.values import check_inside
from redproof.fixtures.repro.writer import to_toml
from redproof.fixtures.tomlfile import MAX_BYTES, read_toml
from redproof.reports.exits import UsageError
from redproof.reports.wording import count, printable


class Desk:
    def __init__(self, target: str | None, allowed: bool) -> None:
        self.chosen = target
        self.allowed = allowed
        self.redactor = Redactor()

    def say(self, text: str) -> None:
        print(printable(self.redactor.text(text)), flush=True)

    def load(self, path: Path) -> Repro:
        table = read_toml(path)
        self.redactor.learn(table)
        return Repro.parse(table, path)

    def permit(self, repro: Repro) -> str:
        """Show what it would run, stop unless that is allowed, and return the target's name."""
        found, name = commands(repro), self.chosen or repro.head.target
        if not self.chosen and name.lower() not in BUILT_IN:
            try:
                check_inside(name)
            except ValueError:
                raise UsageError(f"{repro.path}: its target is elsewhere. Give --target.") from None
            found.insert(0, f"its target loads the file {name}")
        if found:
            masked = [*map(self.redactor.command, found)]
            lines = [printable(line).replace("\n", "\n    | ") for line in masked]
            if masked != found:
                lines.append("Asterisks hide what looks private. Read those words in the file.")
            heading = printable(
                self.redactor.text(f"{repro.path} can run commands on this machine:")
            )
            print(heading, *lines, sep="\n  ", file=sys.stderr, flush=True)
        if found and not self.allowed:
            raise UsageError("nothing was run. If you trust those, add --allow-commands.")
        return name

    def target(self, repro: Repro) -> Target:
        return load_target(self.permit(repro))

    def clean(self, table: Table) -> Table:
        cleaned, removals = self.redactor.clean(table)
        for each in removals:
            print(printable(f"Removed from {each.place}: {each.kind}, {count(each.size, 'byte')}"))
        return cleaned

    def command(self, verb: str, path: Path) -> str:
        target = ["--target", self.chosen] if self.chosen else []
        return shlex.join(["redproof", "repro", verb, str(path), *target])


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
    steps = [{key: step[key] for key in step if key != "seen"} for step in table["step"]]
    assert outcome.step is not None
    steps[outcome.step]["seen"] = outcome.seen
    return table | {"step": steps}


def save(path: Path, content: Table | str) -> None:
    data = (content if isinstance(content, str) else to_toml(content)).encode()
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} would be larger than the limit of {MAX_BYTES >> 20} MiB.")
    draft = path.with_name(f".{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        draft.replace(path)
    except OSError as error:
        raise UsageError(f"{path}: cannot be written: {error.strerror}.") from None


def check_free(path: Path, force: bool) -> None:
    if path.suffix.lower() != ".toml" or path.is_dir():
        raise UsageError(f"{path}: a repro is a file whose name ends in .toml.")
    if path.exists() and not force:
        raise UsageError(f"{path} exists. Name another file, or add --force.")
