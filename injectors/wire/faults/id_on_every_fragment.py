"""Chat Completions fragments that each repeat the call's id. As a rule only the first has it."""

from redproof.injectors.wire.draft import Draft, Event
from redproof.injectors.wire.fault import DraftFault, call_events, chat_fragments


class IdOnEveryFragment(DraftFault, frozen=True):
    def edit(self, draft: Draft) -> Event:
        calls = call_events(draft, at_least=1)
        for events in calls:
            first, *rest = chat_fragments(events)
            for fragment in rest:
                fragment["id"] = first["id"]
        return calls[0][-1]
