"""The result of playing a repro once."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from redproof.reports.cases.results import Moment


class Result(StrEnum):
    FAILS = "fails as stated"
    FAILS_OTHERWISE = "fails in another way"
    NO_VERDICT = "has no verdict"
    PASSES = "passes"


@dataclass(frozen=True)
class Outcome:
    result: Result
    message: str = ""
    step: int | None = None  # the index of the step that failed
    seen: Any = None  # what that step observed, as the file would state it
    asked_at: dict[int, int] = field(default_factory=dict)  # by answer, the step that first took it
    timeline: list[Moment] = field(default_factory=list)
    exchange: str = ""  # what was sent to the model, and answered
    seconds: float = 0
    log: str = ""  # the end of the target's output
