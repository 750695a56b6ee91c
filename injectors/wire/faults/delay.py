"""Pause, then go on."""

from redproof.injectors.wire.fault import PlacedFault, check_seconds
from redproof.injectors.wire.playback import Client, Wire


class Delay(PlacedFault, frozen=True):
    seconds: float
    usually = "start"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_seconds("seconds", self.seconds)

    def act(self, wire: Wire, client: Client) -> None:
        client.wait(self.seconds)
