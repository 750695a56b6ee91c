"""One run of a scenario, in an event loop of its own, with at most one cancel."""

import asyncio
import contextvars
import inspect
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NamedTuple, Protocol, TypeVar

from redproof.injectors.cancel import leaks
from redproof.injectors.cancel.places import place
from redproof.injectors.sweep import CheckError, explain, failure_types, judge

T = TypeVar("T")

_INSIDE = contextvars.ContextVar("inside the swept task", default=False)
_CLEANUP_SECONDS = 1.0


class Cancelling(Protocol):
    async def __call__(self, subject: Coroutine[Any, Any, T], /) -> asyncio.Task[T]:
        """Run the coroutine as a task that the sweep may cancel. Return the task once it ends."""


Scenario = Callable[[Cancelling], Awaitable[object]]


class Suspension(NamedTuple):
    """`woken` is its last moment: what was awaited is done, and the task has yet to resume."""

    place: str
    woken: bool
    nth: int


class Attempt:
    def __init__(self, target: Suspension | None, timeout: float, must_raise: bool) -> None:
        self.seen: list[Suspension] = []
        self.fired = False
        self.error: BaseException | None = None
        self.leaks: list[str] = []
        self._target, self._timeout, self._must_raise = target, timeout, must_raise
        self._counts: Counter[tuple[str, bool]] = Counter()
        self._tasks: list[asyncio.Task[Any]] = []

    def run(self, scenario: Scenario) -> None:
        with leaks.watching(self.leaks):
            loop = asyncio.new_event_loop()
            loop.set_task_factory(self._create_task)
            try:
                loop.run_until_complete(self._supervise(scenario))
            except failure_types() as error:
                self.error = error
            finally:
                loop.run_until_complete(_clean_up())
                loop.close()
                self._tasks.clear()

    def verdict(self) -> None:
        __tracebackhide__ = True
        if self.error:
            raise self.error
        if self.leaks:
            raise CheckError("\n".join(f"leaked: {leak}" for leak in self.leaks))

    async def _supervise(self, scenario: Scenario) -> None:
        main = asyncio.ensure_future(scenario(self._cancelling))
        await asyncio.wait([main], timeout=self._timeout)
        if not main.done():
            stuck = next((task for task in self._tasks[:1] if not task.done()), main)
            raise CheckError(
                f"still waiting at {place(stuck.get_coro())} after {self._timeout:g} s"
            )
        judge(main.result())
        if not self._tasks:
            raise CheckError("the scenario never awaited its argument with a coroutine to cancel")
        await self._find_leaked_tasks()

    async def _cancelling(self, subject: Coroutine[Any, Any, T], /) -> asyncio.Task[T]:
        if self._tasks:
            subject.close()
            raise CheckError("a scenario has one task to cancel: gather several inside one")
        context = contextvars.copy_context()
        context.run(_INSIDE.set, True)
        task = context.run(asyncio.create_task, subject)
        await asyncio.wait([task])
        if not self.fired:
            task.result()
        elif self._must_raise and not task.cancelled():
            error = task.exception()
            instead = f"raised {explain(error)}" if error else "returned as if nothing had happened"
            raise CheckError(f"the task was cancelled, but {instead}") from error
        return task

    def _create_task(
        self, loop: asyncio.AbstractEventLoop, coroutine: Any, /, **options: Any
    ) -> asyncio.Task[Any]:
        inside = _INSIDE.get() or asyncio.current_task(loop) in self._tasks
        # The loop closes an abandoned async generator in a task, which is nobody's leak.
        if not inside or type(coroutine).__name__ == "async_generator_athrow":
            return asyncio.Task(coroutine, loop=loop, **options)
        watched: Any = _Watched(coroutine, self._suspended)
        task: asyncio.Task[Any] = asyncio.Task(watched, loop=loop, **options)
        self._tasks.append(task)
        return task

    def _suspended(self, coroutine: object, awaited: object) -> None:
        if self.fired:
            return
        where = place(coroutine)
        self._reach(where, woken=False)
        if asyncio.isfuture(awaited):
            # Added before the task adds its own, so it runs just before the task resumes.
            awaited.add_done_callback(lambda _: self._reach(where, woken=True))

    def _reach(self, where: str, *, woken: bool) -> None:
        if self.fired or not self._tasks or self._tasks[0].done():
            return
        self._counts[where, woken] += 1
        self.seen.append(Suspension(where, woken, self._counts[where, woken]))
        if self.seen[-1] == self._target:
            self.fired = self._tasks[0].cancel()

    async def _find_leaked_tasks(self) -> None:
        # A task that was told to stop may take its time, and tell others.
        while stopping := [task for task in self._tasks if task.cancelling() and not task.done()]:
            if not (await asyncio.wait(stopping, timeout=min(self._timeout, _CLEANUP_SECONDS)))[0]:
                break
        self.leaks += [
            f"task {getattr(task.get_coro(), '__qualname__', '')} at {place(task.get_coro())}"
            for task in self._tasks
            if not task.done()
        ]


@Coroutine.register
class _Watched:
    """Passes for the coroutine that it wraps, and reports each time that one suspends."""

    def __init__(self, coroutine: Any, suspended: Callable[[object, object], None]) -> None:
        self._coroutine, self._suspended = coroutine, suspended

    def __getattr__(self, name: str) -> Any:
        return getattr(self._coroutine, name)

    def send(self, value: Any) -> Any:
        return self._report(self._coroutine.send(value))

    def throw(self, *error: Any) -> Any:
        return self._report(self._coroutine.throw(*error))

    def _report(self, awaited: object) -> object:
        self._suspended(self._coroutine, awaited)
        return awaited


async def _clean_up() -> None:
    """As `asyncio.run` does, except that a task which ignores its cancel cannot hold it up."""
    loop = asyncio.get_running_loop()
    await asyncio.sleep(0)
    if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            if inspect.iscoroutine(task.get_coro()) or isinstance(task.get_coro(), _Watched):
                task.cancel()
        await asyncio.wait(tasks, timeout=_CLEANUP_SECONDS)
    await loop.shutdown_asyncgens()
    await loop.shutdown_default_executor()
