"""Each finding on LangGraph, shown with the framework and the provider alone."""

import asyncio
import subprocess
import sys

import pytest

from redproof.fixtures.provider import Call
from redproof.injectors import wire

agents = pytest.importorskip("langchain.agents")
langchain_openai = pytest.importorskip("langchain_openai")
memory = pytest.importorskip("langgraph.checkpoint.memory")

THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


def agent(tool, **options):
    model = langchain_openai.ChatOpenAI(model="m", streaming=True)
    return agents.create_agent(model, [tool], **options)


def run():
    written = []

    def write(content: str) -> str:
        """Write."""
        written.append(content)
        return "ok"

    return agent(write).invoke({"messages": ["Go."]})["messages"][-1].text, written


@pytest.mark.parametrize(
    ("fault", "output"),
    [(wire.EarlyEnd(), "The answer"), (wire.Length(), "The answer"), (wire.EmptyChoices(), "")],
)
def test_a_cut_answer_is_a_success(provider, fault, output):
    provider.reply("The answer is 42", faults=[fault])
    assert run() == (output, [])


@pytest.mark.parametrize(
    ("fault", "written"),
    [
        (wire.EarlyEnd(at="arguments"), ["hel"]),
        (wire.CutArguments(), ["hel"]),
        (wire.Length(), ["hel"]),
        (wire.RepeatedId(), ["hello", "hello"]),
    ],
)
def test_a_cut_call_runs_and_a_repeated_one_runs_twice(provider, fault, written):
    provider.call_tool("write", {"content": "hello"}, faults=[fault])
    provider.reply("Done.")
    assert run() == ("Done.", written)


def test_invalid_arguments_are_an_empty_success(provider):
    provider.call_tool("write", {"content": "hello"}, faults=[wire.InvalidArguments()])
    assert run() == ("", [])


def test_of_two_calls_under_one_index_the_second_is_lost(provider):
    calls = [Call("write", {"content": "a"}), Call("write", {"content": "b"})]
    provider.reply(calls=calls, faults=[wire.SameIndex()])
    provider.reply("Done.")
    assert "b" not in run()[1]


def test_a_call_with_no_index_raises(provider):
    provider.call_tool("write", {"content": "hello"}, faults=[wire.NoIndex()])
    with pytest.raises(ValueError, match="tool_call_id"):
        run()


def test_a_cancel_in_a_tool_leaves_a_history_that_is_refused(provider):
    async def scenario():
        async def hang() -> str:
            """Cancel the run from inside its tool."""
            first.cancel()
            await asyncio.Event().wait()

        graph = agent(hang, checkpointer=memory.InMemorySaver())
        first = asyncio.create_task(graph.ainvoke({"messages": ["Go."]}, THREAD, durability="sync"))
        await asyncio.wait([first])
        await graph.ainvoke({"messages": ["Go on."]}, THREAD)

    provider.call_tool("hang")
    with pytest.raises(Exception, match="must be followed by tool messages"):
        asyncio.run(scenario())


KILLED = """
import os, sys
from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from langchain_openai import ChatOpenAI

def pay() -> str:
    "Pay."
    print("paid", flush=True)
    return os.kill(os.getpid(), 9) if sys.argv[1] == "first" else "ok"

with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    graph = create_agent(ChatOpenAI(model="m"), [pay], checkpointer=saver)
    given = {"messages": ["Go."]} if sys.argv[1] == "first" else None
    graph.invoke(given, {"configurable": {"thread_id": "1"}}, durability="sync")
"""


def test_an_effect_before_a_kill_happens_again_on_resume(provider, tmp_path):
    provider.call_tool("pay")
    provider.reply("Done.")
    outputs = [
        subprocess.run([sys.executable, "-c", KILLED, turn], cwd=tmp_path, capture_output=True)
        for turn in ("first", "resume")
    ]
    assert [each.stdout.split() for each in outputs] == [[b"paid"], [b"paid"]]
