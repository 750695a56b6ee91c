"""End the body early but as valid HTTP, so that only its content shows the cut."""

from collections.abc import Iterator

from redproof.injectors.wire.fault import PlacedFault
from redproof.injectors.wire.playback import (
    Client,
    CutError,
    Ending,
    Head,
    NotApplicableError,
    Wire,
)


class EarlyEnd(PlacedFault, frozen=True):
    def prepare(self, wire: Wire) -> int:
        offset = super().prepare(wire)
        if offset == len(wire.body):
            raise NotApplicableError("nothing is left to cut there")
        wire.chunked = True
        return offset

    def act(self, wire: Wire, client: Client) -> Iterator[Head]:
        yield from wire.open()
        raise CutError(Ending.CLEAN)
