"""One `redproof repro` command: its target, its leave to run commands, and its masked output."""

import shlex
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from redproof.fixtures.adapters.load import BUILT_IN
from redproof.fixtures.repro import Repro
from redproof.fixtures.repro.hazards import commands
from redproof.fixtures.repro.privacy import Redactor
from redproof.fixtures.repro.script import Table
from redproof.fixtures.repro.values import check_inside
from redproof.fixtures.tomlfile import read_toml
from redproof.reports.exits import UsageError
from redproof.reports.wording import count, printable
from redproof.runners.repro.carrying import lay
from redproof.runners.repro.playing import Player


class Invocation(ExitStack):
    """Leaving it removes the copies of carried targets."""

    def __init__(self, target: str | None, allowed: bool) -> None:
        super().__init__()
        self.chosen = target
        self.allowed = allowed
        self.redactor = Redactor()

    def say(self, text: str) -> None:
        print(printable(self.redactor.text(text)), flush=True)

    def load(self, path: Path) -> Repro:
        table = read_toml(path)
        self.redactor.learn(table)
        return Repro.parse(table, path)

    def uses_carried(self, repro: Repro) -> bool:
        """A file that is here comes first: it is the one that a maintainer mends."""
        return bool(repro.head.carried and not self.chosen and not Path(repro.head.target).exists())

    def permit(self, repro: Repro) -> str:
        """Show what it would run, stop unless that is allowed, and return the target's name."""
        found, name = commands(repro), self.chosen or repro.head.target
        if not self.chosen and name.lower() not in BUILT_IN:
            try:
                check_inside(name)
            except ValueError:
                raise UsageError(f"{repro.path}: its target is elsewhere. Give --target.") from None
            if self.uses_carried(repro):
                carried = repro.head.carried.items()
                found[:0] = (f"its target is its own copy of {n}:\n{t.strip()}" for n, t in carried)
            else:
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

    def player(self, repro: Repro) -> Player:
        name = self.permit(repro)
        if self.uses_carried(repro):
            folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="redproof-")))
            lay(repro.head.carried, folder)
            name = str(folder / Path(name).name)
        return Player(name)

    def clean(self, table: Table) -> Table:
        cleaned, removals = self.redactor.clean(table)
        for each in removals:
            print(printable(f"Removed from {each.place}: {each.kind}, {count(each.size, 'byte')}"))
        return cleaned

    def command(self, verb: str, repro: Path) -> str:
        target = ["--target", self.chosen] if self.chosen else []
        return shlex.join(["redproof", "repro", verb, str(repro), *target])
