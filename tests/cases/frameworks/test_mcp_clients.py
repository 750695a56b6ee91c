"""Each finding on the frameworks' MCP clients, shown with the framework and the fakes alone."""

import asyncio
import json
import subprocess
import sys

import psutil
import pytest

from redproof.fixtures.provider import Match

agents = pytest.importorskip("agents")
agents_mcp = pytest.importorskip("agents.mcp")
langchain_agents = pytest.importorskip("langchain.agents")
langchain_mcp = pytest.importorskip("langchain.mcp")
langchain_openai = pytest.importorskip("langchain_openai")
openai = pytest.importorskip("openai")
pytest.importorskip("pydantic_ai.mcp")


@pytest.fixture(autouse=True)
def older_revision_and_no_telemetry(mcp_server, monkeypatch):
    mcp_server.configure(versions=["2025-11-25"])
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("PYDANTIC_AI_NO_VERSION_CHECK", "1")


async def with_langgraph(url):
    async with langchain_mcp.MCPAdapter(url) as server:
        model = langchain_openai.ChatOpenAI(model="m")
        agent = langchain_agents.create_agent(model, await server.list_tools())
        await agent.ainvoke({"messages": ["Pay."]})


async def with_openai_agents(url):
    async with agents_mcp.MCPServerStreamableHttp({"url": url}) as server:
        model = agents.OpenAIChatCompletionsModel("m", openai.AsyncOpenAI())
        agent = agents.Agent(name="a", model=model, mcp_servers=[server])
        await agents.Runner.run(agent, "Pay.", run_config=agents.RunConfig(tracing_disabled=True))


@pytest.mark.parametrize("run", [with_langgraph, with_openai_agents])
def test_an_error_result_reads_like_a_success(provider, mcp_server, run):
    mcp_server.reply("pay", "Invoice 1.")
    mcp_server.reply("pay", "Invoice 1.", is_error=True)
    provider.call_tool("pay", times=2)
    provider.reply("Paid.")

    asyncio.run(run(mcp_server.url))

    history = provider.requests[-1].json["messages"]
    success, failure = ({**m, "tool_call_id": ""} for m in history if m["role"] == "tool")
    assert "Invoice 1." in str(failure)
    assert failure == success


def test_langgraph_does_not_open_an_expired_session_again(provider, mcp_server):
    mcp_server.expire_session("pay")
    mcp_server.reply("pay", "Paid.", optional=True)
    provider.call_tool("pay", times=3)
    provider.reply("I cannot.", when=Match(role="tool"))

    asyncio.run(with_langgraph(mcp_server.url))

    assert [call.status for call in mcp_server.calls] == [404] * 3
    assert [request.rpc for request in mcp_server.requests].count("initialize") == 1


CLIENTS = {
    "langgraph": """
from langchain.mcp import MCPAdapter
client = MCPAdapter({"mcpServers": {"bank": entry}})
""",
    "openai-agents": """
from agents.mcp import MCPServerStdio
client = MCPServerStdio(entry)
""",
    "pydantic-ai": """
from pydantic_ai.mcp import load_mcp_toolsets
with open("mcp.json", "w") as file:
    json.dump({"mcpServers": {"bank": entry}}, file)
[client] = load_mcp_toolsets("mcp.json")
""",
}
PROGRAM = """
import asyncio, json, sys
entry = json.loads(sys.argv[1])
%s
async def main():
    async with client:
        if sys.argv[2] == "open":
            print(flush=True)
            await asyncio.Event().wait()
    print(flush=True)
    await asyncio.Event().wait()
asyncio.run(main())
"""


@pytest.mark.parametrize(
    ("client", "state", "survives"),
    [
        ("langgraph", "open", True),
        ("openai-agents", "open", True),
        ("pydantic-ai", "open", True),
        ("langgraph", "closed", True),
        ("openai-agents", "closed", False),
        ("pydantic-ai", "closed", True),
    ],
)
def test_a_lingering_server_outlives_a_killed_client(mcp_server, tmp_path, client, state, survives):
    mcp_server.configure(linger=True)
    program, *arguments = mcp_server.command
    entry = json.dumps({"command": program, "args": arguments})
    command = [sys.executable, "-c", PROGRAM % CLIENTS[client], entry, state]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        ready = process.stdout.readline()
        process.kill()

    assert ready == b"\n"
    if survives:
        with pytest.raises(TimeoutError):
            mcp_server.wait_for_exit(timeout=1)
        assert psutil.Process(mcp_server.processes[-1].pid).status() != psutil.STATUS_ZOMBIE
    else:
        mcp_server.wait_for_exit()
