"""A well-formed response with an empty `choices`, `output` or `content`."""

from redproof.injectors.wire.draft import Draft
from redproof.injectors.wire.fault import DraftFault
from redproof.injectors.wire.playback import NotApplicableError


class EmptyChoices(DraftFault, frozen=True):
    def edit(self, draft: Draft) -> None:
        if draft.status != 200 or not any(isinstance(e.data, dict) for e in draft.events):
            raise NotApplicableError("the response is not a model's answer")
        draft.events = draft.dialect.emptied(draft.events, draft.streamed)
