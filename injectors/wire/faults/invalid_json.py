"""Drop the second half of one event's JSON, or of a plain body's. The framing stays whole."""

from redproof.injectors.wire.draft import Draft, Event
from redproof.injectors.wire.fault import DraftFault, require_events
from redproof.injectors.wire.playback import Place, Wire, check_position


class InvalidJson(DraftFault, frozen=True):
    at: Place | int = "middle"

    def __post_init__(self) -> None:
        check_position(self.at, None)

    def edit(self, draft: Draft) -> Event:
        require_events(draft)
        wire = Wire(draft)
        event = wire.event_at(wire.locate(self.at))
        text = event.payload.decode()
        event.data = text[: len(text) // 2]
        return event
