"""The kinds of fault, by what each one changes: the answer, its events, or their delivery."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

from msgspec import Struct, structs

from redproof.injectors.wire.answer import Answer, Call
from redproof.injectors.wire.draft import Draft, Event
from redproof.injectors.wire.playback import (
    Client,
    Head,
    NotApplicableError,
    Place,
    Wire,
    check_position,
)


def kind_of(name: str) -> str:
    """A fault's name in a script, which is also the name of its file."""
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


class Fault(
    Struct,
    frozen=True,
    tag_field="kind",
    tag=kind_of,
    forbid_unknown_fields=True,
    omit_defaults=True,
    repr_omit_defaults=True,
):
    """Something that goes wrong with one response."""


class AnswerFault(Fault, frozen=True):
    """Changes what the model says. It has fired once the response gets as far as `shows`."""

    shows: ClassVar[Place] = "middle"

    @abstractmethod
    def rewrite(self, answer: Answer) -> Answer: ...


class CallFault(AnswerFault, frozen=True):
    """Changes the answer's last tool call."""

    shows = "arguments"

    def rewrite(self, answer: Answer) -> Answer:
        if not answer.calls:
            raise NotApplicableError("the answer has no tool call")
        return structs.replace(answer, calls=(*answer.calls[:-1], self.spoil(answer.calls[-1])))

    @abstractmethod
    def spoil(self, call: Call) -> Call: ...


class DraftFault(Fault, frozen=True):
    """Changes the status, the headers or the events."""

    @abstractmethod
    def edit(self, draft: Draft) -> Event | None:
        """Return the first event that shows the fault, or None if the head does."""


class WireFault(Fault, frozen=True):
    """Changes how the bytes are delivered."""

    @abstractmethod
    def prepare(self, wire: Wire) -> int:
        """Return the offset at which `act` is due."""

    def act(self, wire: Wire, client: Client) -> Iterable[Head | bytes] | None:
        return None


class PlacedFault(WireFault, frozen=True, kw_only=True):
    """Acts before event number `at`, at a named place, or after `byte` bytes of the body."""

    at: Place | int | None = None
    byte: int | None = None
    usually: ClassVar[Place] = "middle"

    def __post_init__(self) -> None:
        check_position(self.at, self.byte)

    def prepare(self, wire: Wire) -> int:
        if self.byte is not None:
            return wire.locate_byte(self.byte)
        return wire.locate(self.usually if self.at is None else self.at)


def check_seconds(name: str, seconds: float) -> None:
    if not (math.isfinite(seconds) and seconds >= 0):
        raise ValueError(f"{name} must be zero or more seconds, not {seconds!r}")


def require_stream(draft: Draft) -> None:
    if not draft.streamed:
        raise NotApplicableError("the answer was not streamed")


def require_events(draft: Draft) -> None:
    if all(isinstance(event.data, bytes) for event in draft.events):
        raise NotApplicableError("the answer is raw bytes")


def sample_chunk(draft: Draft) -> dict[str, Any]:
    """The first chunk of a stream whose chunks all have one form."""
    require_stream(draft)
    first = next((event.data for event in draft.events if isinstance(event.data, dict)), {})
    if not first.keys() & {"choices", "candidates"}:
        raise NotApplicableError("only Chat Completions and Gemini have such chunks")
    return first


def pick_argument(call: Call, name: str | None) -> tuple[dict[str, Any], str]:
    """A copy of the call's arguments, and `name` or else the last one's name."""
    arguments = dict(call.arguments) if isinstance(call.arguments, dict) else {}
    if not arguments or (name is not None and name not in arguments):
        raise NotApplicableError("the call has no such argument")
    return arguments, list(arguments)[-1] if name is None else name


def call_events(draft: Draft, at_least: int) -> list[list[Event]]:
    """The events of each streamed call."""
    require_stream(draft)
    calls: dict[int, list[Event]] = {}
    for event in draft.events:
        if event.call is not None:
            calls.setdefault(event.call, []).append(event)
    if len(calls) < at_least:
        raise NotApplicableError(f"it needs {at_least} tool calls, and there are {len(calls)}")
    return list(calls.values())


def chat_fragments(events: list[Event]) -> list[dict[str, Any]]:
    bodies = [event.data for event in events if isinstance(event.data, dict)]
    if not (bodies and "choices" in bodies[0]):
        raise NotApplicableError("only Chat Completions has such fragments")
    return [body["choices"][0]["delta"]["tool_calls"][0] for body in bodies]
