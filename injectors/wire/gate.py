"""Hold a response at one place until the test lets it go."""

import threading
from collections.abc import Iterator

from msgspec import structs

from redproof.injectors.deadline import Deadline
from redproof.injectors.wire.fault import PlacedFault
from redproof.injectors.wire.faults.error_event import ErrorEvent
from redproof.injectors.wire.faults.reset import Reset
from redproof.injectors.wire.faults.status import Status
from redproof.injectors.wire.playback import (
    BEFORE_HEAD,
    Client,
    ClientGoneError,
    CutError,
    Ending,
    Head,
    Place,
    Wire,
)


class Gate:
    """Holds every response that reaches it. Once released or failed, it stays so."""

    def __init__(self, name: str, at: Place | int | None, byte: int | None) -> None:
        self.name = name
        self.place = PlacedFault(at="start" if at is None and byte is None else at, byte=byte)
        self._changed = threading.Condition()
        self._opened = threading.Event()
        self.failure: Status | PlacedFault | None = None
        self._arrivals = 0
        self._hangups = 0

    def __repr__(self) -> str:
        place = self.place
        where = f"at={place.at!r}" if place.byte is None else f"byte={place.byte}"
        return f"Gate({self.name!r}, {where})"

    @property
    def arrived(self) -> int:
        """How many requests have reached the gate."""
        return self._arrivals

    @property
    def hung_up(self) -> int:
        """How many clients closed their connections while they were held."""
        return self._hangups

    @property
    def opened(self) -> bool:
        """Whether it has been released or failed."""
        return self._opened.is_set()

    def wait(self, timeout: float = 10, *, count: int = 1) -> None:
        """Block until `count` requests have arrived. All before the gate has then been sent."""
        self._wait_for("_arrivals", count, timeout, "reached")

    async def wait_async(self, timeout: float = 10, *, count: int = 1) -> None:
        import asyncio

        await asyncio.to_thread(self.wait, timeout, count=count)

    def wait_for_hangup(self, timeout: float = 10, *, count: int = 1) -> None:
        """Block until `count` held clients have closed their connections."""
        self._wait_for("_hangups", count, timeout, "hung up at")

    def release(self) -> None:
        self._opened.set()

    def fail(self, failure: int | Status | PlacedFault | None = None) -> None:
        """End the held response with a reset, a status, or a fault such as `EarlyEnd()`.

        Once the head has gone out, a status arrives as an error event.
        """
        failure = Status(failure) if isinstance(failure, int) else failure or Reset()
        if not isinstance(failure, Status | PlacedFault):
            raise TypeError(f"{failure!r} cannot act on a response that is under way")
        if self._opened.is_set():
            raise RuntimeError(f"{self} is open already, so there is nothing left to fail.")
        self.failure = failure
        self._opened.set()

    def prepare(self, wire: Wire) -> int:
        return self.place.prepare(wire)

    def act(self, wire: Wire, client: Client) -> Iterator[Head | bytes]:
        try:
            try:
                client.wait(0)
            finally:
                with self._changed:
                    self._arrivals += 1
                    self._changed.notify_all()
            client.wait(None, self._opened)
        except ClientGoneError:
            with self._changed:
                self._hangups += 1
                self._changed.notify_all()
            raise
        failure = self.failure
        if isinstance(failure, Status):
            if wire.offset == BEFORE_HEAD:
                draft = structs.replace(wire.draft)
                failure.edit(draft)
                yield from Wire(draft).play(client)
                raise CutError(Ending.CLEAN)
            failure = ErrorEvent(failure.status, failure.message)
        if failure is not None:
            yield from failure.act(wire, client) or ()

    def _wait_for(self, counter: str, count: int, timeout: float, verb: str) -> None:
        __tracebackhide__ = True
        deadline = Deadline(timeout)
        with self._changed:
            while (seen := getattr(self, counter)) < count:
                if not (left := deadline.left):
                    raise TimeoutError(f"{seen} of {count} requests {verb} {self} in {timeout} s.")
                self._changed.wait(left)
