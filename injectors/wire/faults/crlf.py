"""End the stream's lines with CRLF, as the event-stream format allows."""

from redproof.injectors.wire.draft import Draft
from redproof.injectors.wire.fault import DraftFault, require_events, require_stream


class Crlf(DraftFault, frozen=True):
    def edit(self, draft: Draft) -> None:
        require_stream(draft)
        require_events(draft)
        draft.newline = b"\r\n"
