"""Each finding on Pydantic AI, shown with the framework and the provider alone."""

import asyncio

import pytest

from redproof.fixtures.provider import Call, encode
from redproof.injectors import wire

pydantic_ai = pytest.importorskip("pydantic_ai")


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")


def run(timeout=60):
    written = []

    def write(content: str) -> str:
        written.append(content)
        return "ok"

    async def stream():
        agent = pydantic_ai.Agent("openai-chat:m", tools=[write])
        async with agent.run_stream_events("Go.", model_settings={"timeout": timeout}) as events:
            return [event async for event in events][-1].result.output

    return asyncio.run(stream()), written


@pytest.mark.parametrize("fault", [wire.EarlyEnd(), wire.Length()])
def test_a_cut_answer_is_a_success(provider, fault):
    provider.reply("The answer is 42", faults=[fault])
    assert run() == ("The answer", [])


def test_two_calls_under_one_index_are_merged(provider):
    calls = [Call("write", {"content": "a"}), Call("write", {"content": "b"})]
    provider.reply(calls=calls, faults=[wire.SameIndex()])
    provider.reply("Done.", optional=True)
    assert run()[1] == []


def test_comments_keep_the_timer_alive(provider):
    body = [b": keep-alive".ljust(98) + b"\n\n"] * 30 + encode("Late.")
    slowly = wire.Slice(size=100, pause=0.1)
    provider.raw(body, headers={"content-type": "text/event-stream"}, faults=[slowly])
    assert run(timeout=2) == ("Late.", [])


def test_fifty_requests_are_the_default_limit(provider):
    provider.call_tool("write", {"content": "a"}, times=50)
    with pytest.raises(pydantic_ai.UsageLimitExceeded):
        run()
