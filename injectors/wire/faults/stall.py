"""Keep the connection open and send nothing more, until the client gives up."""

from redproof.injectors.wire.fault import PlacedFault
from redproof.injectors.wire.playback import Client, Wire


class Stall(PlacedFault, frozen=True):
    def act(self, wire: Wire, client: Client) -> None:
        client.wait(None)
