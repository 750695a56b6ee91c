"""Every call carries the first one's id. A single call is sent twice."""

from msgspec import structs

from redproof.injectors.wire.answer import Answer
from redproof.injectors.wire.fault import AnswerFault
from redproof.injectors.wire.playback import NotApplicableError


class RepeatedId(AnswerFault, frozen=True):
    shows = "arguments"

    def rewrite(self, answer: Answer) -> Answer:
        if not answer.calls:
            raise NotApplicableError("the answer has no tool call")
        first, *rest = answer.calls
        twins = (structs.replace(call, id=first.id) for call in rest or [first])
        return structs.replace(answer, calls=(first, *twins))
