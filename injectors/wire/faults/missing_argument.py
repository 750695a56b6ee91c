"""A call that lacks one argument: the named one, or else the last."""

from msgspec import structs

from redproof.injectors.wire.answer import Call
from redproof.injectors.wire.fault import CallFault, pick_argument


class MissingArgument(CallFault, frozen=True):
    name: str | None = None

    def spoil(self, call: Call) -> Call:
        arguments, name = pick_argument(call, self.name)
        del arguments[name]
        return structs.replace(call, arguments=arguments)
