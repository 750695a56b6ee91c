"""Abort the connection with a TCP reset."""

from redproof.injectors.wire.fault import PlacedFault
from redproof.injectors.wire.playback import Client, CutError, Ending, Wire


class Reset(PlacedFault, frozen=True):
    def act(self, wire: Wire, client: Client) -> None:
        raise CutError(Ending.RESET)
