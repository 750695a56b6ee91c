"""The model runs out of tokens, inside its last call's arguments or else inside its text."""

from msgspec import structs

from redproof.injectors.wire.answer import Answer, argument_fragments, text_fragments
from redproof.injectors.wire.fault import AnswerFault


class Length(AnswerFault, frozen=True):
    shows = "finish"

    def rewrite(self, answer: Answer) -> Answer:
        if answer.calls:
            *whole, last = answer.calls
            cut = structs.replace(last, arguments="".join(argument_fragments(last.raw)[:-1]))
            return structs.replace(answer, calls=(*whole, cut), truncated=True)
        pieces = text_fragments(answer.text)
        return structs.replace(answer, text=pieces[: len(pieces) // 2], truncated=True)
