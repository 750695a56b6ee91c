"""A call that finishes normally, with arguments that are not JSON."""

from msgspec import structs

from redproof.injectors.wire.answer import Call
from redproof.injectors.wire.fault import CallFault


class InvalidArguments(CallFault, frozen=True):
    def spoil(self, call: Call) -> Call:
        # Not a prefix of any valid JSON, so that no parser can take it for a cut.
        return structs.replace(call, arguments="{," + call.raw.removeprefix("{"))
