"""Put a comment and the protocol's ping before every event. Neither changes the meaning."""

from redproof.injectors.wire.draft import Draft, Event
from redproof.injectors.wire.fault import DraftFault, require_events, require_stream


class Pings(DraftFault, frozen=True):
    def edit(self, draft: Draft) -> None:
        require_stream(draft)
        require_events(draft)
        draft.events = [
            event
            for real in draft.events
            for event in (Event(b": keep-alive\n\n"), draft.dialect.ping(), real)
        ]
