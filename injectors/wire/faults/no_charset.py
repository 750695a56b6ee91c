"""Name no charset. An event stream is always UTF-8, but some clients then assume Latin-1."""

from redproof.injectors.wire.draft import EVENT_STREAM, Draft
from redproof.injectors.wire.fault import DraftFault, require_stream


class NoCharset(DraftFault, frozen=True):
    def edit(self, draft: Draft) -> None:
        require_stream(draft)
        draft.headers["content-type"] = EVENT_STREAM
