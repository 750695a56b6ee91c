"""Send keep-alive comments for ever (blank lines, in a plain body), and never the rest."""

from collections.abc import Iterator

from redproof.injectors.wire.fault import PlacedFault, check_seconds
from redproof.injectors.wire.playback import Client, Head, Wire


class EndlessComments(PlacedFault, frozen=True):
    every: float = 0.02

    def __post_init__(self) -> None:
        super().__post_init__()
        check_seconds("every", self.every)
        if not self.every:
            raise ValueError("every must be more than 0 seconds")

    def prepare(self, wire: Wire) -> int:
        wire.chunked = True
        return super().prepare(wire)

    def act(self, wire: Wire, client: Client) -> Iterator[Head | bytes]:
        yield from wire.open()
        newline = wire.draft.newline
        while True:
            yield b": keep-alive" + newline * 2 if wire.draft.streamed else newline
            client.wait(self.every)
