"""The service has acted on the request, and not one byte of its answer arrives."""

from redproof.injectors.wire.fault import WireFault
from redproof.injectors.wire.playback import BEFORE_HEAD, Client, CutError, Ending, Wire


class LostAnswer(WireFault, frozen=True):
    def prepare(self, wire: Wire) -> int:
        return BEFORE_HEAD

    def act(self, wire: Wire, client: Client) -> None:
        raise CutError(Ending.RESET)
