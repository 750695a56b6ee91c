"""Each finding on LangGraph, shown with the framework and the provider alone."""

import asyncio
import subprocess
import sys

import pytest

from redproof.fixtures.provider import Call
from redproof.injectors import wire

agents = pytest.importorskip("langchain.agents")
langchain_openai = pytest.importorskip("langchain_openai")
middleware = pytest.importorskip("langchain.agents.middleware")
callbacks = pytest.importorskip("langchain_core.callbacks")
graphs = pytest.importorskip("langgraph.graph")
memory = pytest.importorskip("langgraph.checkpoint.memory")

THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


def agent(tool, **options):
    model = langchain_openai.ChatOpenAI(model="m", streaming=True)
    return agents.create_agent(model, [tool], **options)


def run(**options):
    written = []

    def write(content: str) -> str:
        """Write."""
        written.append(content)
        return "ok"

    return agent(write, **options).invoke({"messages": ["Go."]})["messages"][-1].text, written


@pytest.mark.parametrize(
    ("fault", "output"),
    [
        (wire.EarlyEnd(), "The answer"),
        (wire.EarlyEnd(at="finish"), "The answer is 42"),
        (wire.Length(), "The answer"),
        (wire.ContentFilter(), "The answer"),
        (wire.Refusal(), "The answer"),
        (wire.LengthWithoutText(), ""),
        (wire.EmptyChoices(), ""),
    ],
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
        (wire.ContentFilter(), ["hel"]),
        (wire.RepeatedId(), ["hello", "hello"]),
    ],
)
def test_a_cut_call_runs_and_a_repeated_one_runs_twice(provider, fault, written):
    provider.call_tool("write", {"content": "hello"}, faults=[fault])
    provider.reply("Done.")
    assert run() == ("Done.", written)


def test_a_thought_signature_is_lost(provider):
    calls = [Call("write", {"content": "a"})]
    provider.reply(calls=calls, reasoning="hm", faults=[wire.SignedReasoning()])
    provider.reply("Done.")
    run()
    assert provider.requests[1].signatures == ()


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
    assert provider.requests[1].refusal


@pytest.mark.parametrize("timer", [{}, {"stream_chunk_timeout": None}], ids=["default", "off"])
def test_the_chunk_timer_loses_a_cancel_before_python_3_12(provider, timer):
    """It uses `asyncio.wait_for`, which there returns a result that is ready despite a cancel."""
    model = langchain_openai.ChatOpenAI(model="m", streaming=True, **timer)

    async def reads_on_after_a_cancel(turns):
        tokens = asyncio.Queue()

        class Watch(callbacks.AsyncCallbackHandler):
            async def on_llm_new_token(self, token, **_):
                tokens.put_nowait(token)

        graph = agents.create_agent(model)
        task = asyncio.create_task(graph.ainvoke({"messages": ["Go."]}, {"callbacks": [Watch()]}))
        await tokens.get()
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        return tokens.qsize() >= 30

    async def at_each_turn_of_the_loop():
        return [await reads_on_after_a_cancel(turns) for turns in range(12)]

    provider.reply("word " * 31, times="always")
    lost = any(asyncio.run(at_each_turn_of_the_loop()))
    assert lost == (not timer and sys.version_info < (3, 12))


def test_an_overload_event_is_retried_only_on_request(provider):
    provider.reply("Lost.", faults=[wire.ErrorEvent(at=0)], times=2)
    provider.reply("Again.")
    with pytest.raises(Exception, match="Overloaded"):
        run()
    assert run(middleware=[middleware.ModelRetryMiddleware(initial_delay=0)]) == ("Again.", [])


def test_a_quoted_key_is_raised_and_checkpointed(provider):
    key, saver = provider.env["OPENAI_API_KEY"], memory.InMemorySaver()
    provider.fail(401, f"Incorrect API key provided: {key}.")
    graph = agents.create_agent(langchain_openai.ChatOpenAI(model="m"), checkpointer=saver)
    with pytest.raises(Exception, match=key):
        graph.invoke({"messages": ["Go."]}, THREAD)
    assert key in str(saver.get_tuple(THREAD).pending_writes)


def test_a_graph_with_a_cycle_is_accepted():
    graph = (
        graphs.StateGraph(dict)
        .add_node("a", lambda state: state)
        .add_node("b", lambda state: state)
    )
    graph.add_edge(graphs.START, "a").add_edge("a", "b").add_edge("b", "a")
    assert {"a", "b"} <= graph.compile().nodes.keys()


def summarising():
    model = langchain_openai.ChatOpenAI(model="m", streaming=True)
    return [
        middleware.SummarizationMiddleware(model, trigger=("messages", 2), keep=("messages", 2))
    ]


@pytest.mark.parametrize(
    ("faults", "summary"), [([], "The answer is 42"), ([wire.Length()], "The answer")]
)
def test_a_summary_replaces_the_prompt_even_if_it_is_cut(provider, faults, summary):
    provider.call_tool("write", {"content": "a"})
    provider.reply("The answer is 42", faults=faults)
    provider.reply("Done.")
    assert run(middleware=summarising()) == ("Done.", ["a"])
    assert provider.requests[2].messages[0].text.endswith(summary)
    assert "Go." not in provider.requests[2].text


def test_a_refused_summary_fails_the_run(provider):
    provider.call_tool("write", {"content": "a"})
    provider.fail(400, "No summary.")
    with pytest.raises(Exception, match="No summary"):
        run(middleware=summarising())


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
