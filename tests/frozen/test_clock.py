import asyncio
import concurrent.futures
import math
import queue
import subprocess
import sys
import threading
import time
import types
from asyncio import sleep as imported_async_sleep
from datetime import UTC, datetime, timedelta
from time import sleep as imported_sleep

import pytest

from redproof.fixtures.frozen import Clock
from redproof.injectors.process import Process, ProcessError

START = 1_735_689_600


def test_time_stands_still_until_it_is_advanced(clock):
    began = time.monotonic()
    time.sleep(0.002)
    assert time.time() == START
    clock.advance(1.5)
    clock.advance(timedelta(minutes=15))
    assert time.monotonic() - began == 901.5
    assert datetime.now(UTC) == clock.now == datetime(2025, 1, 1, 0, 15, 1, 500_000, UTC)
    with pytest.raises(ValueError, match="cannot go back"):
        clock.advance(-1)


def test_everything_is_put_back():
    real = time.sleep, asyncio.sleep, time.monotonic, imported_sleep
    with Clock("2030-06-01T12:00:00+02:00") as clock:
        clock.skip_sleeps()
        kept = time.sleep
        assert clock.now == datetime(2030, 6, 1, 10, tzinfo=UTC)
    assert (time.sleep, asyncio.sleep, time.monotonic, imported_sleep) == real
    kept(0.001)
    assert clock.sleeps == []


def test_a_thread_sees_frozen_time_at_any_depth(clock):
    seen = []
    thread = threading.Thread(target=lambda: seen.append(time.time()))
    thread.start()
    thread.join()

    async def in_a_task():
        return time.time()

    assert [*seen, asyncio.run(in_a_task())] == [START, START]


@pytest.mark.parametrize("name", ["queue_worker", "github_app", "openai_helper", "asyncio_tools"])
def test_a_module_named_like_an_exempt_one_is_frozen(name, monkeypatch):
    module = types.ModuleType(name)
    exec("from time import time\ndef now(): return time()", vars(module))
    monkeypatch.setitem(sys.modules, name, module)
    with Clock():
        assert module.now() == START


@pytest.mark.parametrize("skipping", [False, True])
def test_timeouts_still_expire(clock, skipping):
    if skipping:
        clock.skip_sleeps()
    with pytest.raises(subprocess.TimeoutExpired):
        subprocess.run(["sleep", "600"], timeout=0.02)
    with pytest.raises(subprocess.TimeoutExpired):
        subprocess.run(["sleep", "600"], timeout=0.02, capture_output=True)
    with pytest.raises(queue.Empty):
        queue.Queue().get(timeout=0.01)
    with pytest.raises(TimeoutError):
        next(concurrent.futures.as_completed([concurrent.futures.Future()], timeout=0.01))
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(asyncio.sleep(math.inf), 0.01))
    with pytest.raises(ProcessError, match="not ready"):
        Process(["sleep", 600], ready="never", timeout=0.02).start()
    assert (time.time(), clock.sleeps) == (START, [])


def test_sleeps_are_skipped_and_listed(clock):
    clock.skip_sleeps()
    clock.skip_sleeps(at_least=1)
    time.sleep(100)
    imported_sleep(200)
    time.sleep(0.001)
    assert asyncio.run(imported_async_sleep(400, "result")) == "result"
    assert clock.sleeps == [100, 200, 400]
    assert time.time() == START + 700
    with pytest.raises(ValueError, match="non-negative"):
        time.sleep(-1)


def test_tasks_that_sleep_side_by_side_wake_in_order(clock):
    clock.skip_sleeps()
    woke = []

    async def sleeper(*delays):
        for delay in delays:
            await asyncio.sleep(delay)
            woke.append(time.time() - START)

    async def main():
        await asyncio.gather(sleeper(500), sleeper(100, 100, 400), sleeper(300))

    asyncio.run(main())
    assert woke == [100, 200, 300, 500, 600]


@pytest.mark.thorough
def test_the_sdks_back_off_against_the_provider_without_waiting(run_pytest):
    # In a process of its own, so that the SDKs are first imported under the frozen clock.
    output = run_pytest("""
        import asyncio, gc
        gc.disable()  # it only slows the imports

        def test_sync(clock, provider, connection_guard, seeded):
            import openai
            clock.skip_sleeps()
            provider.fail(429, retry_after=50)
            provider.reply("hi")
            messages = [{"role": "user", "content": "?"}]
            answer = openai.OpenAI().chat.completions.create(model="m", messages=messages)
            assert (answer.choices[0].message.content, clock.sleeps) == ("hi", [50])

        def test_async(provider, clock, connection_guard):
            import anthropic
            clock.skip_sleeps()
            provider.fail(429, retry_after=50)
            provider.reply("hi")
            messages = [{"role": "user", "content": "?"}]
            call = anthropic.AsyncAnthropic().messages.create(model="m", max_tokens=9, messages=messages)
            assert (asyncio.run(call).content[0].text, clock.sleeps) == ("hi", [50])
    """)  # noqa: E501
    assert "2 passed" in output, output
