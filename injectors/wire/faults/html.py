"""A proxy's or a login portal's page in place of the answer."""

from redproof.injectors.wire.draft import Draft, Event, checked_status
from redproof.injectors.wire.fault import DraftFault

PAGE = b"<!DOCTYPE html>\n<html><body><h1>Sign in to continue</h1></body></html>\n"


class Html(DraftFault, frozen=True):
    status: int = 200

    def __post_init__(self) -> None:
        checked_status(self.status)

    def edit(self, draft: Draft) -> None:
        draft.replace(self.status, "text/html; charset=utf-8", Event(PAGE))
