"""What each case found on each target. These types are also the JSON form."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Literal

import msgspec

from redproof.reports.exits import Exit


class Verdict(StrEnum):
    KEPT = auto()
    BROKEN = auto()
    NOT_SUPPORTED = auto()
    KNOWN_FAULT = auto()
    BY_DESIGN = auto()
    NOW_KEPT = auto()  # recorded as a known failure, yet it passed
    NO_VERDICT = auto()  # what the case is about never took place, or was not seen to its end


class MomentKind(StrEnum):
    ACTION = auto()  # what the case did to the target
    STATUS = auto()
    REQUEST = auto()
    FAULT = auto()
    EFFECT = auto()


class Moment(msgspec.Struct, frozen=True):
    seconds: float
    task: str | None
    kind: MomentKind
    text: str


class Finding(msgspec.Struct, frozen=True):
    input: list[str]
    expected: str
    happened: str
    timeline: list[Moment]
    logs: str | None


class Case(msgspec.Struct, frozen=True):
    id: str  # such as parsers/test_citations.py::test_an_empty_marker_fails
    area: str
    promise: str
    verdict: Verdict
    seconds: float
    rerun: str
    note: str = ""  # what the target lacks, or a known failure's reason
    finding: Finding | None = None
    logs: str | None = None  # of a case that passed, and so has no finding


class TargetResult(msgspec.Struct, frozen=True):
    name: str
    version: str
    cases: list[Case]
    incomplete: str | None = None  # why some selected cases have no result

    @property
    def exit(self) -> Exit:
        counts = tally(self.cases)
        if counts[Verdict.BROKEN] or counts[Verdict.NOW_KEPT]:
            return Exit.FAILS
        nothing_applied = counts[Verdict.NOT_SUPPORTED] == len(self.cases)
        if nothing_applied or counts[Verdict.NO_VERDICT] or self.incomplete:
            return Exit.NO_EVIDENCE
        return Exit.HOLDS


class Report(msgspec.Struct, frozen=True):
    version: Literal[1]
    targets: list[TargetResult]

    @property
    def exit(self) -> Exit:
        exits = {target.exit for target in self.targets}
        return Exit.FAILS if Exit.FAILS in exits else max(exits)

    def matrix(self) -> dict[tuple[str, str], list[Counter[Verdict]]]:
        """For each area and promise, each target's verdicts."""
        rows: dict[tuple[str, str], list[Counter[Verdict]]] = {}
        for column, target in enumerate(self.targets):
            for case in target.cases:
                row = rows.setdefault((case.area, case.promise), [Counter() for _ in self.targets])
                row[column][case.verdict] += 1
        return rows

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def tally(cases: Iterable[Case]) -> Counter[Verdict]:
    return Counter(case.verdict for case in cases)
