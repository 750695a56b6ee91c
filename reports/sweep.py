"""What a sweep found, and how that reads on a console."""

import textwrap
from dataclasses import dataclass

from redproof.reports.exits import Exit
from redproof.reports.wording import count

__all__ = ["Failure", "Point", "SweepReport"]

_EXPLAINED = 10


@dataclass(frozen=True)
class Point:
    """One place for a fault. `key` selects it for a replay; `where` describes it to a person."""

    key: str
    where: str


@dataclass(frozen=True)
class Failure:
    point: Point
    reason: str
    replay: str


@dataclass(frozen=True)
class SweepReport:
    """`points` were tried; among them, `failures` broke the check and `missed` never fired."""

    name: str
    points: tuple[Point, ...]
    failures: tuple[Failure, ...] = ()
    missed: tuple[Failure, ...] = ()
    notes: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()  # what happened out of the sweep's reach

    @property
    def exit_code(self) -> Exit:
        if self.failures:
            return Exit.FAILS
        return Exit.NO_EVIDENCE if self.missed or self.unseen or not self.points else Exit.HOLDS

    def __str__(self) -> str:
        return "\n".join(
            [
                *_listing("FAILED", self.failures),
                *_listing("NEVER FIRED", self.missed),
                *(f"UNSEEN {what}" for what in self.unseen),
                *(f"note: {note}" for note in self.notes),
                f"{self.name} sweep: {self._tally()}",
            ]
        )

    def _tally(self) -> str:
        if not self.points:
            return "no points, so it proves nothing"
        tried = count(len(self.points), "point")
        missed = f", {len(self.missed)} never fired" if self.missed else ""
        unseen = ", and writes that it could not see" if self.unseen else ""
        return f"{tried}, {len(self.failures)} failed{missed}{unseen}"


def _listing(label: str, failures: tuple[Failure, ...]) -> list[str]:
    """Every point is named. Past the first few, one line each keeps the report readable."""
    lines = []
    for failure in failures[:_EXPLAINED]:
        lines.append(f"{label} {failure.point.where}")
        lines.append(textwrap.indent(failure.reason, "    "))
        lines.append(f"    replay: {failure.replay}")
    lines += [f"{label} {rest.point.where} [{rest.point.key}]" for rest in failures[_EXPLAINED:]]
    return lines
