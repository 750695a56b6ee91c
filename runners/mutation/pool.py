"""The controller's side of its workers: call them, share work out, and outlive a lost one."""

import contextlib
import queue
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from redproof.reports.exits import NoEvidenceError, RedproofError
from redproof.runners.mutation import jobs
from redproof.runners.mutation.links import Link, LostError

Item = TypeVar("Item")
MAX_BATCH = 64
MAX_LOSSES = 2
"""Of workers to one item, which is then given up: it may be what kills them."""


class _Seat:
    """A place for a worker. A new worker is first told all that the others know."""

    def __init__(self, connect: Callable[[], Link], briefing: list[jobs.Call]) -> None:
        self._connect, self._briefing = connect, briefing
        self.link: Link | None = None
        self._told = 0
        self.failure = ""
        self.at_work = False
        """It got as far as the call itself, so the call may be what killed it."""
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
        self.at_work = False
        link = self.start()
        try:
            while self._told < len(self._briefing):
                if self._told:
                    link.send(self._briefing[self._told])
                deque(_answers(link))
                self._told += 1
            link.send(call)
            self.at_work = True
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
    def __init__(self, connectors: Sequence[Callable[[], Link]], spares: int = 0) -> None:
        """The last `spares` workers start only if another is held up by a mutant that blocks."""
        self._briefing: list[jobs.Call] = []
        self._seats = [_Seat(connect, self._briefing) for connect in connectors]
        self.workers = len(connectors) - spares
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

    def start(self, workers: int) -> None:
        """Let the workers begin on what they have been told, while we do other things."""
        for seat in self._seats[:workers]:
            seat.start()

    def failures(self) -> list[str]:
        """Of workers that could not be started."""
        return sorted({seat.failure for seat in self._seats} - {""})

    def ask(self, calls: Sequence[jobs.Call], meanwhile: jobs.Call | None = None) -> list[Any]:
        """The last workers answer one of the calls each. The others are given `meanwhile`."""
        everyone = [*([meanwhile] * (self.workers - len(calls)) if meanwhile else []), *calls]
        answers = dict(self.share(everyone, lambda batch: batch[0], most=1))
        if any(answers[call] is None for call in calls):
            cause = "; ".join(self.failures()) or "it was killed. Is memory short?"
            raise NoEvidenceError(f"no worker could run the suite: {cause}")
        return [answers[call] for call in calls]

    def share(
        self,
        items: Sequence[Item],
        make: Callable[[list[Item]], jobs.Call],
        most: int = MAX_BATCH,
        each: int = 1,
    ) -> Iterator[tuple[Item, Any]]:
        """Each item with its answer as it comes, or with None if no worker could give one.

        A call takes `most` items at most. A worker is used for `each` items at least.
        """
        work = _Work(items, max(1, min(self.workers, len(items) // each)), most)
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
    """Each core has a stretch of neighbouring items, since what a worker learns carries over."""

    def __init__(self, items: Sequence[Item], workers: int, most: int) -> None:
        self._items, self._workers, self._most = items, workers, most
        edges = [-(-len(items) * n // workers) for n in range(workers + 1)]
        self._stretches = {n: deque(range(edges[n], edges[n + 1])) for n in range(workers)}
        self._free: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._changed = threading.Condition()
        self._busy = 0
        self._begun: set[int] = set()
        self._losses: Counter[int] = Counter()
        self.results: queue.SimpleQueue[tuple[Item, Any] | BaseException | None]
        self.results = queue.SimpleQueue()

    def left(self) -> list[Item]:
        return [self._items[index] for stretch in self._stretches.values() for index in stretch]

    def serve(self, seat: _Seat, number: int, make: Callable[[list[Item]], jobs.Call]) -> None:
        core, has_core, in_a_row = number, number < self._workers, 0
        try:
            while in_a_row <= MAX_LOSSES:
                if not has_core:
                    core, has_core = self._free.get(), True
                if not (batch := self._take(core)):
                    break
                try:
                    for answer in seat.call(make([self._items[index] for index in batch])):
                        if isinstance(answer, jobs.Waiting):
                            self._give_back(core, [batch.pop() for _ in range(len(batch) - 1)])
                            has_core = False
                            self._free.put(core)
                        else:
                            self.results.put((self._items[batch.popleft()], answer))
                            in_a_row = 0
                except LostError as error:
                    seat.failure = str(error)
                    in_a_row = 0 if seat.at_work and self._blame(batch) else in_a_row + 1
                finally:
                    self._give_back(core, list(reversed(batch)), done=True)
        except BaseException as error:
            self.results.put(error)
        finally:
            self._free.put(core)
            self.results.put(None)

    def _take(self, core: int) -> deque[int]:
        with self._changed:
            own = self._stretches[core]
            if core not in self._begun:
                self._begun.add(core)
                self._changed.notify_all()
            while not own:
                longest = max(self._stretches.values(), key=len)
                # An owner that has yet to begin keeps its only item.
                if len(longest) > 1 or (longest and len(self._begun) >= self._workers):
                    own.extendleft(longest.pop() for _ in range((len(longest) + 1) // 2))
                elif longest or self._busy:  # a busy worker may yet give items back
                    self._changed.wait()
                else:
                    return deque()
            size = 1 if self._losses[own[0]] else max(1, min(self._most, len(own) // 4))
            self._busy += 1
            return deque(own.popleft() for _ in range(size))

    def _blame(self, batch: deque[int]) -> bool:
        """Suspects are tried one by one. True if this one is given up."""
        with self._changed:
            self._losses.update(batch)
            if len(batch) != 1 or self._losses[batch[0]] < MAX_LOSSES:
                return False
            self.results.put((self._items[batch.pop()], None))
            return True

    def _give_back(self, core: int, last_first: list[int], done: bool = False) -> None:
        with self._changed:
            self._stretches[core].extendleft(last_first)
            self._busy -= done
            self._changed.notify_all()
