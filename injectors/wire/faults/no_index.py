"""Chat Completions fragments with no `index`: only an id says that a new call starts."""

from redproof.injectors.wire.draft import Draft, Event
from redproof.injectors.wire.fault import DraftFault, call_events, chat_fragments


class NoIndex(DraftFault, frozen=True):
    def edit(self, draft: Draft) -> Event:
        calls = call_events(draft, at_least=1)
        for events in calls:
            for fragment in chat_fragments(events):
                fragment.pop("index", None)
        return calls[0][0]
