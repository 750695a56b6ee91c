"""What came of one order to a pytest process."""

from dataclasses import dataclass, field
from typing import Any

from redproof.runners.guest import wire

RUNAWAY, REFUSED = "ran away", "refused"
"""Two more kinds of trouble, besides those that pytest's process can report itself."""


@dataclass
class Outcome:
    is_plain: bool = False
    events: list[Any] = field(default_factory=list)
    troubles: list[wire.Trouble] = field(default_factory=list)
    collected: wire.Collected | None = None
    ready: wire.Ready | None = None
    done: wire.Done | None = None
    exit_code: int | None = None
    refusal: str = ""
    runaway: str = ""
    """"time" or "memory"."""
    interrupted: bool = False
    begun: int = 0
    running: int = wire.NO_TEST
    """The test that began last and did not end."""
    seconds: float = 0.0
    memory: int = 0

    def note(self, event: Any) -> None:
        match event:
            case wire.Trouble():
                self.troubles.append(event)
            case wire.Refused():
                self.refusal = event.why
            case wire.Ready():
                self.ready = event
            case wire.Done():
                self.done = event
            case wire.Collected():
                self.collected = event
        self.events.append(event)

    @property
    def passed(self) -> bool:
        return self.trouble is None

    @property
    def failed(self) -> set[int]:
        return {test for test in (*(t.test for t in self.troubles), self.running) if test >= 0}

    def ran_all(self, other: "Outcome") -> bool:
        """Whether it got through as many tests as another run."""
        return self.begun >= other.begun and self.running < 0

    @property
    def trouble(self) -> wire.Trouble | None:
        """The first thing that went wrong. Plain pytest is judged by its exit code alone."""
        if self.is_plain and self.exit_code == 0 and not self.refusal:
            return None
        if self.troubles:
            return self.troubles[0]
        if self.done and not self.is_plain and not self.refusal:
            return None
        kind, message = wire.FAILED, f"pytest ended with status {self.exit_code}"
        if self.runaway:
            kind, message = RUNAWAY, self.runaway
        elif self.interrupted:
            kind = wire.STALLED
        elif self.refusal or not self.exit_code:
            kind, message = REFUSED, self.refusal
        elif self.begun:
            message += " during the test" if self.running >= 0 else " after the last test"
        return wire.Trouble(kind, self.running, "", message)
