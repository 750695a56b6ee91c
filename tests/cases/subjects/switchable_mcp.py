"""The switchable agent's client of one MCP server, over stdio."""

import json
import subprocess
from itertools import count

from switches import on

HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "switchable", "version": "1"},
}


class McpClient:
    def __init__(self, command):
        self.command, self.numbers, self.waiting = command, count(), None
        self.start()
        self.tools = [
            {"type": "function", "function": {"name": t["name"], "parameters": t["inputSchema"]}}
            for t in self.ask("tools/list", {})["tools"]
        ]

    def start(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(self.command, start_new_session=True, **pipes)
        if not on("leaves-a-server-running"):  # our death closes the guard's input
            words = ["sh", "-c", "read line; kill -9 -$0", str(self.process.pid)]
            self.guard = subprocess.Popen(words, stdin=subprocess.PIPE)
        self.ask("initialize", HELLO)
        self.send(method="notifications/initialized")

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, params):
        self.waiting = next(self.numbers)
        self.send(id=self.waiting, method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, name, arguments, again=False):
        try:
            result = self.ask("tools/call", {"name": name, "arguments": arguments})
        except ValueError:
            self.start()
            repeats = on("repeats-a-lost-call") and not again
            return self.call(name, arguments, again=True) if repeats else "Outcome unknown."
        failed = result.get("isError") and not on("hides-a-servers-error")
        return "Error: " * bool(failed) + result["content"][0]["text"]

    def cancel(self):
        if not on("keeps-a-cancel-to-itself"):
            self.send(method="notifications/cancelled", params={"requestId": self.waiting})
