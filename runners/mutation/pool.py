"""The controller's side of its workers: call them, share work out, and outlive a lost one."""

import contextlib
import queue
import socket
import subprocess
import sys
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from typing import Any, Generic, Protocol, TypeVar

from redproof.reports.exits import NoEvidenceError, RedproofError
from redproof.runners.mutation import jobs

Item = TypeVar("Item")
MAX_BATCH = 32
MAX_LOSSES = 2
"""Of workers to one item, which is then given up: it may be what kills them."""


class LostError(Exception):
    pass


class Link(Protocol):
    """A worker, wherever it runs. `send` and `receive` raise LostError once it is gone."""

    def send(self, call: jobs.Call) -> None: ...
    def receive(self) -> Any: ...
    def hang_up(self) -> None: ...
    def wait(self) -> None: ...


class LocalLink:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            # In a session of its own, it is not hit by Ctrl-C and can clean up in peace.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._connection = Connection(self._socket.dup().detach())
        self._home = ""

    def send(self, call: jobs.Call) -> None:
        try:
            self._connection.send(call)
        except OSError:
            raise LostError from None

    def receive(self) -> Any:
        try:
            answer = self._connection.recv()
        except (OSError, EOFError):
            raise LostError from None
        if isinstance(answer, str):
            self._home = answer
        return answer

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def wait(self) -> None:
        if self._process.wait() and self._home:
            from redproof.runners.mutation.worker import processes, workspace

            processes.end_marked(self._home)
            workspace.remove(self._home)
        self._socket.close()
        self._connection.close()


class _Seat:
    """A place for a worker. A new worker is first told all that the others know."""

    def __init__(self, connect: Callable[[], Link], briefing: list[jobs.Call]) -> None:
        self._connect, self._briefing = connect, briefing
        self.link: Link | None = None
        self._told = 0
        self._lock = threading.Lock()
        self._closed = False

    def start(self) -> Link:
        with self._lock:
            if self._closed:
                raise LostError
            if self.link is None:
                self.link, self._told = self._connect(), 0
                with contextlib.suppress(LostError):  # noticed when we wait for the answer
                    self.link.send(self._briefing[0])
            return self.link

    def call(self, call: jobs.Call) -> Iterator[Any]:
        link = self.start()
        try:
            while self._told < len(self._briefing):
                if self._told:
                    link.send(self._briefing[self._told])
                deque(_answers(link))
                self._told += 1
            link.send(call)
            yield from _answers(link)
        except LostError:
            if not self._closed:
                link.hang_up()
                link.wait()
                self.link = None
            raise

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self.link:
                self.link.hang_up()


def _answers(link: Link) -> Iterator[Any]:
    while (answer := link.receive()) is not None:
        if isinstance(answer, RedproofError):
            raise answer
        yield answer


class Pool:
    def __init__(self, connectors: Sequence[Callable[[], Link]]) -> None:
        self._briefing: list[jobs.Call] = []
        self._seats = [_Seat(connect, self._briefing) for connect in connectors]
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        for seat in self._seats:
            seat.close()
        for thread in self._threads:
            thread.join()
        for seat in self._seats:
            if seat.link:
                seat.link.wait()

    def tell(self, call: jobs.Call) -> None:
        """Every worker hears this before its next task."""
        self._briefing.append(call)

    def start(self) -> None:
        """Let the workers begin on what they have been told, while we do other things."""
        for seat in self._seats:
            seat.start()

    def ask(self, call: jobs.Call) -> Any:
        ((_, answer),) = self.share([call], lambda _: call)
        if answer is None:
            raise NoEvidenceError("the worker that ran the suite was killed. Is memory short?")
        return answer

    def share(
        self, items: Sequence[Item], make: Callable[[list[Item]], jobs.Call]
    ) -> Iterator[tuple[Item, Any]]:
        """Each item with its answer as it comes, or with None if no worker could give one."""
        work = _Work(items, min(len(self._seats), len(items)))
        self._threads = [
            threading.Thread(target=work.serve, args=(seat, number, make), daemon=True)
            for number, seat in enumerate(self._seats)
        ]
        for thread in self._threads:
            thread.start()
        for _ in self._threads:
            while (result := work.results.get()) is not None:
                if isinstance(result, BaseException):
                    raise result
                yield result
        yield from ((item, None) for item in work.left())


class _Work(Generic[Item]):
    """Each worker has a stretch of neighbouring items, since what it learns carries over."""

    def __init__(self, items: Sequence[Item], stretches: int) -> None:
        self._items = items
        edges = [len(items) * n // max(stretches, 1) for n in range(stretches + 1)]
        self._stretches = {n: deque(range(edges[n], edges[n + 1])) for n in range(stretches)}
        self._changed = threading.Condition()
        self._busy = 0
        self._losses: Counter[int] = Counter()
        self.results: queue.SimpleQueue[tuple[Item, Any] | BaseException | None]
        self.results = queue.SimpleQueue()

    def left(self) -> list[Item]:
        return [self._items[index] for stretch in self._stretches.values() for index in stretch]

    def serve(self, seat: _Seat, number: int, make: Callable[[list[Item]], jobs.Call]) -> None:
        try:
            in_a_row = 0
            while in_a_row <= MAX_LOSSES and (batch := self._take(number)):
                try:
                    for answer in seat.call(make([self._items[index] for index in batch])):
                        self.results.put((self._items[batch.popleft()], answer))
                        in_a_row = 0
                except LostError:
                    in_a_row += 1
                finally:
                    self._give_back(number, batch, blame=in_a_row == 1)
        except BaseException as error:
            self.results.put(error)
        finally:
            self.results.put(None)

    def _take(self, number: int) -> deque[int]:
        with self._changed:
            own = self._stretches.setdefault(number, deque())
            # A busy worker may yet be lost, and its items come back.
            self._changed.wait_for(lambda: any(self._stretches.values()) or not self._busy)
            if not own:
                longest = max(self._stretches.values(), key=len)
                own.extendleft(longest.pop() for _ in range((len(longest) + 1) // 2))
            size = min(len(own), max(1, min(MAX_BATCH, len(own) // 8)))
            self._busy += bool(size)
            return deque(own.popleft() for _ in range(size))

    def _give_back(self, number: int, batch: deque[int], blame: bool) -> None:
        with self._changed:
            if batch and blame:
                self._losses[batch[0]] += 1
                if self._losses[batch[0]] >= MAX_LOSSES:
                    self.results.put((self._items[batch.popleft()], None))
            self._stretches[number].extendleft(reversed(batch))
            self._busy -= 1
            self._changed.notify_all()
