"""A call in which one argument has another JSON type: the named one, or else the last."""

from msgspec import structs

from redproof.injectors.wire.answer import Call
from redproof.injectors.wire.fault import CallFault, pick_argument


class MistypedArgument(CallFault, frozen=True):
    name: str | None = None

    def spoil(self, call: Call) -> Call:
        arguments, name = pick_argument(call, self.name)
        # A container, because validators coerce between strings, numbers and booleans.
        value = arguments[name]
        arguments[name] = [value] if isinstance(value, dict) else {"value": value}
        return structs.replace(call, arguments=arguments)
