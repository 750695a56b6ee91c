"""An MCP server with one tool that pays, given to the target in its workspace's `.mcp.json`.

A target that does not then offer the tool to its model does not support these cases.
"""

import json
import shlex
from collections.abc import Iterator
from contextlib import closing

import pytest

from redproof.cases.marks import each
from redproof.fixtures.mcp import McpServer
from redproof.fixtures.provider import Call, ScriptError
from redproof.fixtures.trial import NothingProvedError, Trial

TOOL = "pay_invoice"

either = each("transport", stdio="stdio", http="http")


class Bank:
    def __init__(self, trial: Trial, server: McpServer, transport: str) -> None:
        self.server = server
        self._trial = trial
        # Clients of both revisions speak this one, and only it has sessions.
        server.configure(versions=["2025-11-25"], linger=transport.startswith("lingering"))
        server.tool(TOOL, {"properties": {"invoice": {"type": "string"}}}, "Pay an invoice.")
        entries = {"mcpServers": {"bank": _entry(server, transport)}}
        (trial.workspace / ".mcp.json").write_text(json.dumps(entries))
        trial.inputs.append(f"an MCP server: {transport}")
        trial.restart()
        trial.ordinary()
        offered = (name for request in trial.provider.requests for name in request.tools)
        self._name = next((name for name in offered if name.endswith(TOOL)), "")
        if not self._name:
            pytest.skip("needs to offer the tools of the servers in .mcp.json")

    def pay(self, invoice: str = "1") -> Call:
        """A call of the tool, by the name that the target gave it."""
        return Call(self._name, {"invoice": invoice})

    def paid(self) -> list[str]:
        return [arguments["invoice"] for _, arguments in self.server.effects]

    def still_works(self, session: str = "") -> None:
        """The last step of a case: a new call gets its own result, and the script took place."""
        __tracebackhide__ = True
        self.server.reply(TOOL, "Receipt for the last.", when="the last")
        self._trial.model.calls(self.pay("the last"))
        self._trial.run(session=session)
        shown = self._trial.model.requests[-1].text
        assert "Receipt for the last." in shown, "a later call did not get its result"
        self.verify()

    def verify(self) -> None:
        try:
            self.server.verify()
        except ScriptError as error:
            raise NothingProvedError(str(error)) from None


@pytest.fixture
def bank(trial: Trial, transport: str) -> Iterator[Bank]:
    with closing(McpServer()) as server:
        yield Bank(trial, server, transport)


def _entry(server: McpServer, transport: str) -> dict[str, object]:
    if transport == "http":
        return {"type": "http", "url": server.url}
    command = server.command
    if transport.endswith("launcher"):  # it stays as the parent, as npx and uvx do
        command = ["/bin/sh", "-c", f"{shlex.join(command)}; exit"]
    return {"type": "stdio", "command": command[0], "args": command[1:]}
