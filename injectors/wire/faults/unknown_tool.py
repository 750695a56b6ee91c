"""A call to a tool that was never offered."""

from msgspec import structs

from redproof.injectors.wire.answer import Call
from redproof.injectors.wire.fault import CallFault


class UnknownTool(CallFault, frozen=True):
    name: str = "no_such_tool"

    def spoil(self, call: Call) -> Call:
        return structs.replace(call, name=self.name)
