"""Deliver the same bytes in other chunks: of `size` bytes each, or split at given offsets."""

from redproof.injectors.wire.fault import WireFault, check_seconds
from redproof.injectors.wire.playback import Wire


class Slice(WireFault, frozen=True):
    size: int | None = None
    offsets: tuple[int, ...] | None = None
    pause: float = 0

    def __post_init__(self) -> None:
        if self.size is not None and self.offsets is not None:
            raise ValueError("give `size` or `offsets`, not both")
        if self.size is not None and self.size < 1:
            raise ValueError(f"size must be 1 or more, not {self.size}")
        check_seconds("pause", self.pause)

    def prepare(self, wire: Wire) -> int:
        end = len(wire.body)
        if self.offsets is None:
            wire.boundaries = {0, *range(0, end, self.size or 1), end}
        else:
            wire.boundaries = {0, *map(wire.locate_byte, self.offsets), end}
        # One HTTP chunk a slice: the kernel may join two writes, but not two chunks.
        wire.chunked = True
        wire.pause = self.pause
        return 0
