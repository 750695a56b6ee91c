import asyncio
import contextlib
import gc
import itertools
import linecache
import socket
import subprocess
import warnings

import psutil
import pytest

from redproof.injectors.cancel import cancel_sweep, leaks
from redproof.injectors.cancel.places import place
from redproof.injectors.sweep import SweepError


@pytest.fixture(scope="module", autouse=True)
def small_heap():
    """Each sweep collects garbage, which is slow among the objects of the whole suite."""
    gc.freeze()
    yield
    gc.unfreeze()


def failing(scenario, **options):
    with pytest.raises(SweepError) as caught:
        cancel_sweep(scenario, **options)
    return caught.value.report


def alone(subject):
    return lambda run: run(subject())


def source(point):
    return linecache.getline(__file__, int(point.key.split(":")[1])).strip()


async def transfer(accounts):
    await asyncio.sleep(0)
    accounts[0] -= 1
    await asyncio.sleep(0)  # in between
    accounts[1] += 1
    await asyncio.sleep(0)


async def bank(run):
    accounts = [1, 0]
    await run(transfer(accounts))
    assert sum(accounts) == 1


def test_the_unsafe_line_is_named_and_can_be_replayed():
    report = failing(bank)
    [failure] = report.failures
    assert len(report.points) == 3
    assert source(failure.point).endswith("# in between")
    assert failing(bank, only=failure.point.key).points == (failure.point,)


def test_suspensions_of_child_tasks_and_generators_are_points():
    async def numbers():
        for number in range(2):
            await asyncio.sleep(0)  # generator
            yield number

    async def child():
        async for _ in numbers():
            pass
        await asyncio.sleep(0)  # child

    async def parent():
        async with asyncio.TaskGroup() as group:
            group.create_task(child())

    lines = [source(point).split("# ")[-1] for point in cancel_sweep(alone(parent)).points]
    assert (lines.count("generator"), lines.count("child")) == (2, 1)


@pytest.mark.parametrize(
    ("outer", "inner", "expected"),
    [
        ("/project/app.py", "/env/site-packages/sdk/client.py", "project/app.py:2"),
        ("/env/site-packages/sdk/client.py", "/env/dist-packages/io/pool.py", "io/pool.py:2"),
    ],
)
def test_a_place_is_the_projects_innermost_line_or_else_a_packages(outer, inner, expected):
    coroutine = asyncio.sleep(0)
    for path in (inner, outer):
        names = {}
        exec(compile("async def wait(inner):\n    await inner", path, "exec"), names)
        coroutine = names["wait"](coroutine)
    with contextlib.closing(coroutine):
        coroutine.send(None)
        assert place(coroutine) == expected
    assert place(coroutine) == "coroutine"


def test_a_cancel_that_lands_as_the_result_arrives_is_tried():
    async def scenario(run):
        stock, taken = [1], []

        async def take():
            loop = asyncio.get_running_loop()
            item = loop.create_future()
            loop.call_soon(lambda: item.done() or item.set_result(stock.pop()))
            taken.append(await item)

        await run(take())
        assert stock + taken == [1]

    report = failing(scenario)
    assert len(report.points) == 2
    assert [failure.point.key[-6:] for failure in report.failures] == [":woken"]


def test_an_abandoned_child_is_a_leak_and_one_told_to_stop_is_not():
    async def background():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.001)

    async def careless():
        task = asyncio.create_task(background())
        await asyncio.sleep(0)
        task.cancel()

    async def careful():
        task = asyncio.create_task(background())
        try:
            await asyncio.sleep(0)
        finally:
            task.cancel()

    assert "background at " in failing(alone(careless)).failures[0].reason
    assert cancel_sweep(alone(careful)).points


def test_a_child_that_ignores_its_cancel_is_a_leak():
    async def deaf(release):
        with contextlib.suppress(asyncio.CancelledError):
            await release.wait()
        await release.wait()

    async def parent():
        release = asyncio.Event()
        task = asyncio.create_task(deaf(release))
        try:
            await asyncio.sleep(0)
            release.set()
        finally:
            task.cancel()

    [first, *_] = failing(alone(parent), timeout=0.5).failures
    assert "leaked: task" in first.reason


@pytest.mark.parametrize("kept", [False, True])
def test_a_file_left_open_is_a_leak(tmp_path, kept):
    files = []

    async def write():
        file = open(tmp_path / "notes", "w")  # noqa: SIM115
        files.extend([file] * kept)
        await asyncio.sleep(0)
        file.close()

    [failure] = failing(alone(write)).failures
    assert str(tmp_path / "notes") in failure.reason
    for file in files:
        file.close()


def test_a_socket_left_open_is_a_leak():
    async def talk():
        sock = socket.socket()
        await asyncio.sleep(0)
        sock.close()

    assert "unclosed <socket" in failing(alone(talk)).failures[0].reason


def test_a_process_left_running_is_a_leak_and_is_ended():
    started = []

    async def tool():
        started.append(psutil.Popen(["sleep", "600"]))
        await asyncio.sleep(0)
        started[-1].kill()

    assert "running process `sleep 600`" in failing(alone(tool)).failures[0].reason
    assert [process.wait(30) for process in started] == [-9] * 3


def test_a_process_that_is_about_to_end_is_no_leak(monkeypatch):
    monkeypatch.setattr(leaks, "_DYING_SECONDS", 30)
    monkeypatch.setattr(leaks, "pause", lambda _: dying.communicate())
    found = []
    with leaks.watching(found):
        dying = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    assert (found, dying.returncode) == ([], 0)


def test_a_swallowed_or_replaced_cancel_fails_unless_that_is_allowed():
    async def swallow():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(0)
        return "partial"

    async def replace():
        try:
            await asyncio.sleep(0)
        except asyncio.CancelledError:
            raise KeyError("oops") from None

    async def lenient(run):
        assert (await run(swallow())).result() == "partial"

    assert "but returned" in failing(alone(swallow)).failures[0].reason
    assert "but raised KeyError" in failing(alone(replace)).failures[0].reason
    assert cancel_sweep(lenient, must_raise=False).points


def test_a_task_that_hangs_once_cancelled_is_located():
    async def hang():
        try:
            await asyncio.sleep(0)
        except asyncio.CancelledError:
            await asyncio.Event().wait()

    line = hang.__code__.co_firstlineno + 4
    assert f"py:{line} after 0.5 s" in failing(alone(hang), timeout=0.5).failures[0].reason


def test_a_task_that_never_suspends_proves_nothing():
    async def instant():
        warnings.warn("passed on", stacklevel=1)

    with pytest.warns(UserWarning, match="passed on"):
        assert "no points" in str(failing(alone(instant)))


@pytest.mark.parametrize(("runs", "missed"), [(1, 0), (2, 1)])
def test_a_suspension_that_goes_away_is_reported(runs, missed):
    count = itertools.count()

    async def fickle():
        if next(count) < runs:
            await asyncio.sleep(0)
        await asyncio.sleep(0)

    report = failing(alone(fickle)) if missed else cancel_sweep(alone(fickle))
    assert (len(report.missed), len(report.notes)) == (missed, 1 - missed)


def test_a_scenario_that_is_wrong_by_itself_is_not_swept():
    async def broken():
        raise KeyError("broken")

    async def twice(run):
        await run(asyncio.sleep(0))
        await run(asyncio.sleep(0))

    async def nested():
        cancel_sweep(bank)

    with pytest.raises(KeyError, match="with no cancel"):
        cancel_sweep(alone(broken))
    with pytest.raises(AssertionError, match="never awaited its argument"):
        cancel_sweep(lambda run: asyncio.sleep(0))
    with pytest.raises(AssertionError, match="one task to cancel"):
        cancel_sweep(twice)
    with pytest.raises(RuntimeError, match="not async"):
        asyncio.run(nested())


def test_a_conversation_over_a_real_socket():
    async def serve(reader, writer):
        with contextlib.closing(writer):
            writer.write(await reader.readline())

    async def scenario(run):
        async def ask(address):
            reader, writer = await asyncio.open_connection(*address)
            with contextlib.closing(writer):
                writer.write(b"hello\n")
                assert await reader.readline() == b"hello\n"

        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            await run(ask(server.sockets[0].getsockname()))

    lines = {source(point) for point in cancel_sweep(scenario).points}
    assert any("open_connection" in line for line in lines)
    assert any("readline() ==" in line for line in lines)
