"""The controller's side of its workers: share work out, keep the cores busy, outlive a lost one."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from redproof.runners.mutation.model import calls
from redproof.runners.mutation.workers.links import Link, LostError
from redproof.runners.mutation.workers.slot import OnProgress, Slot

MAX_LOSSES = 2
"""Of workers to one item, which is then given up: it may be what kills them."""
SAMPLE_SECONDS, SAMPLES = 0.05, 6
IDLE_SECONDS = 0.4


@dataclass
class Work:
    """Items of one kind. Each is handled with its answer, or with None if no worker gave one."""

    call: Callable[[list[Any]], calls.Call]
    handle: Callable[[Any, Any], None]
    most: int = 1
    """Items in one call."""
    left: int = 0


@dataclass
class _Task:
    work: Work
    item: Any
    losses: int = 0


class Pool:
    def __init__(
        self, connectors: Sequence[Callable[[], Link]], cores: int, slot: calls.Open
    ) -> None:
        """Workers beyond `cores` take work only while others sleep or wait."""
        self.cores = cores
        self.on_progress: OnProgress = None
        self.has_room: Callable[[], bool] = lambda: True
        self._briefing: list[calls.Call] = []
        self._slots = [
            Slot(connect, replace(slot, number=number, workers=len(connectors)), self._briefing)
            for number, connect in enumerate(connectors)
        ]
        self._threads: dict[Slot, threading.Thread] = {}
        self._living, self._admitted = list(self._slots), 0
        self._changed = threading.Condition()
        self._urgent: deque[_Task] = deque()
        # Each worker has a stretch of neighbouring items, since what it learns carries over.
        self._stretches = {slot: deque[_Task]() for slot in self._slots}
        self._results: queue.SimpleQueue[tuple[_Task, Any] | BaseException] = queue.SimpleQueue()
        self._left = 0
        self._samples: list[int] = []
        self._sampled = 0.0

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        self._dismiss(self._slots)

    def tell(self, call: calls.Call) -> None:
        """Every worker hears this before its next task."""
        with self._changed:
            self._briefing.append(call)
            self._changed.notify_all()

    def prepare(self, workers: int) -> None:
        """Let these make their copies, with no work to take yet."""
        with self._changed:
            for slot in self._living[:workers]:
                if slot not in self._threads:
                    self._threads[slot] = threading.Thread(
                        target=self._serve, args=[slot], daemon=True
                    )
                    self._threads[slot].start()

    def admit(self, workers: int) -> None:
        with self._changed:
            self._admitted = max(self._admitted, workers)
            self.prepare(self._admitted)
            self._changed.notify_all()

    def narrow(self) -> None:
        """From now on nothing runs beside the first worker. There must be no work left."""
        self._dismiss(self._living[1:])

    @property
    def is_narrow(self) -> bool:
        return len(self._living) == 1

    def failures(self) -> list[str]:
        """Of workers that could not be started."""
        return sorted({slot.failure for slot in self._slots} - {""})

    def submit(self, work: Work, items: Sequence[Any], urgent: bool = False) -> Work:
        tasks = [_Task(work, item) for item in items]
        work.left += len(tasks)
        self._left += len(tasks)
        with self._changed:
            slots = self._living[: min(self._admitted, self.cores)]
            if urgent or not slots:
                self._urgent += tasks
            for number, slot in enumerate(() if urgent else slots):
                first, end = (-(-len(tasks) * n // len(slots)) for n in (number, number + 1))
                self._stretches[slot] += tasks[first:end]
            self._give_up_if_alone()
            self._changed.notify_all()
        return work

    def wait(self, work: Work | None = None, when_idle: Callable[[], None] | None = None) -> None:
        """Handle answers until this work, or all, is done. `when_idle` may submit other work."""
        answered = time.monotonic()
        while work.left if work else self._left:
            self._fill_cores()
            try:
                result = self._results.get(timeout=SAMPLE_SECONDS)
            except queue.Empty:
                if when_idle and time.monotonic() - answered > IDLE_SECONDS and not self._has_queue:
                    when_idle()
                continue
            answered = time.monotonic()
            if isinstance(result, BaseException):
                raise result
            task, answer = result
            task.work.left -= 1
            self._left -= 1
            task.work.handle(task.item, answer)

    @property
    def _has_queue(self) -> bool:
        return bool(self._urgent) or any(self._stretches.values())

    def _fill_cores(self) -> None:
        if (now := time.monotonic()) - self._sampled < SAMPLE_SECONDS:
            return
        has_spares = self.cores <= self._admitted and self.cores < len(self._living)
        if not (has_spares and self._has_queue):
            self._samples = []
            return
        self._sampled = now
        self._samples.append(sum(slot.is_working() for slot in self._living if slot.is_asked))
        if len(self._samples) >= SAMPLES:
            self._steer(sum(self._samples) / SAMPLES)
            self._samples = []

    def _steer(self, working: float) -> None:
        """A worker too many is not free: each collects, learns and runs controls for itself."""
        if working < self.cores - 0.4 and self.has_room():
            self.admit(min(self._admitted + 1, len(self._living)))
        elif working > self.cores + 0.6:
            self._admitted = max(self._admitted - 1, self.cores)

    def _dismiss(self, slots: list[Slot]) -> None:
        with self._changed:
            self._living = [slot for slot in self._living if slot not in slots]
            for slot in slots:
                slot.close()
            self._changed.notify_all()
        for slot in slots:
            if slot in self._threads:
                self._threads[slot].join()
            slot.wait()

    def _serve(self, slot: Slot) -> None:
        in_a_row = 0
        try:
            while in_a_row <= MAX_LOSSES and (batch := self._take(slot)) is not None:
                try:
                    slot.catch_up()
                    if batch:
                        call = batch[0].work.call([task.item for task in batch])
                        for answer in slot.call(call, self.on_progress):
                            self._results.put((batch.popleft(), answer))
                        in_a_row = 0
                except LostError as error:
                    slot.failure = str(error)
                    in_a_row = 0 if slot.at_work and self._blame(batch) else in_a_row + 1
                finally:
                    with self._changed:
                        self._stretches[slot].extendleft(reversed(batch))
                        self._changed.notify_all()
        except BaseException as error:
            self._results.put(error)
        with self._changed:
            self._living = [other for other in self._living if other is not slot]
            self._urgent += self._stretches[slot]
            self._stretches[slot].clear()
            self._give_up_if_alone()
            if in_a_row > MAX_LOSSES:
                self.admit(self._admitted)

    def _take(self, slot: Slot) -> deque[_Task] | None:
        """An empty batch if it has only to catch up. None once it is dismissed."""
        with self._changed:
            own = self._stretches[slot]
            while slot in self._living:
                if slot in self._living[: self._admitted]:
                    if self._urgent:
                        return deque([self._urgent.popleft()])
                    if not own and (longest := max(self._stretches.values(), key=len)):
                        own.extendleft(longest.pop() for _ in range((len(longest) + 1) // 2))
                    if own:
                        return self._batch(own)
                if slot.is_behind:
                    return deque()
                self._changed.wait()
            return None

    def _batch(self, own: deque[_Task]) -> deque[_Task]:
        """Smaller towards the end, so that the workers finish together."""
        batch = deque([own.popleft()])
        share = sum(map(len, self._stretches.values())) // (3 * self._admitted)
        size = 1 if batch[0].losses else min(batch[0].work.most, share, len(own) + 1)
        while len(batch) < size and own[0].work is batch[0].work:
            batch.append(own.popleft())
        return batch

    def _blame(self, batch: deque[_Task]) -> bool:
        """Suspects are tried one by one. True if this one is given up."""
        for task in batch:
            task.losses += 1
        if len(batch) != 1 or batch[0].losses < MAX_LOSSES:
            return False
        self._results.put((batch.pop(), None))
        return True

    def _give_up_if_alone(self) -> None:
        while self._urgent and not self._living:
            self._results.put((self._urgent.popleft(), None))
