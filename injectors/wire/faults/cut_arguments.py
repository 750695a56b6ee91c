"""A call that finishes normally, with arguments that stop inside the last value."""

from msgspec import structs

from redproof.injectors.wire.answer import Call, argument_fragments
from redproof.injectors.wire.fault import CallFault


class CutArguments(CallFault, frozen=True):
    def spoil(self, call: Call) -> Call:
        return structs.replace(call, arguments="".join(argument_fragments(call.raw)[:-1]))
