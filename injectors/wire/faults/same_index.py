"""Chat Completions fragments that give every call the index 0. Only their ids differ."""

from redproof.injectors.wire.draft import Draft, Event
from redproof.injectors.wire.fault import DraftFault, call_events, chat_fragments


class SameIndex(DraftFault, frozen=True):
    def edit(self, draft: Draft) -> Event:
        calls = call_events(draft, at_least=2)
        for events in calls:
            for fragment in chat_fragments(events):
                fragment["index"] = 0
        return calls[1][0]
