"""Close the connection in an orderly way, with the HTTP message unfinished."""

from redproof.injectors.wire.fault import PlacedFault
from redproof.injectors.wire.playback import Client, CutError, Ending, Wire


class Disconnect(PlacedFault, frozen=True):
    def act(self, wire: Wire, client: Client) -> None:
        raise CutError(Ending.CLOSE)
