"""An agent that keeps its promises, except for the faults that FAULTS names.

`switchable.py SESSION PROMPT [FILE ...]` runs one task, and with no prompt resumes the session.
`switchable.py` alone speaks ACP. FAULTS may also name habits, which break no promise.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryFile

from switchable_mcp import McpClient
from switches import on

PARAMETERS = {
    "write_file": ["file_path", "content"],
    "read_file": ["file_path"],
    "Bash": ["command", "description"],
}
KEY = os.environ["OPENAI_API_KEY"]
# Our death closes the pipe, and so does a cancel. Unless a line came first, the group dies.
GUARD = 'exec 3<&0 </dev/null; (read line <&3 || kill -9 0) & exec sh -c "$0" 3<&-'


class StopError(Exception):
    """Its argument is the reason."""


def tool(name, keys):
    properties = {key: {"type": "string"} for key in keys}
    schema = {"type": "object", "properties": properties, "required": keys}
    return {"type": "function", "function": {"name": name, "parameters": schema}}


TOOLS = [tool(*each) for each in PARAMETERS.items()]
if on("writes-patches"):
    TOOLS[0] = {"type": "custom", "custom": {"name": "apply_patch"}}


class Turn:
    def __init__(self, session, may=lambda _: True, server=None):
        self.saved = Path.home() / ("shared" if on("shares-sessions") else session)
        self.may, self.server, self.model = may, server, "m"
        self.tools = [*TOOLS, *(server.tools if server else ())]
        self.cancelled = threading.Event()
        self.connection = None

    def cancel(self):
        self.cancelled.set()
        if self.server:
            self.server.cancel()
        if not on("deaf-to-cancel"):
            with suppress(AttributeError, OSError):
                self.connection.shutdown(socket.SHUT_RDWR)

    def check(self):
        if self.cancelled.is_set():
            raise StopError("cancelled")

    def post(self, messages, **more):
        connection = HTTPConnection(os.environ["OPENAI_BASE_URL"].split("/")[2])
        body = json.dumps({"model": self.model, "messages": messages, "stream": True, **more})
        connection.request("POST", "/v1/chat/completions", body)
        self.connection = connection.sock
        self.check()
        response = connection.getresponse()
        return response, response.read().decode("latin-1" if on("guesses-the-charset") else "utf-8")

    def ask(self, messages, attempts):
        problem = ""
        for attempt in count() if on("retries-for-ever") else range(attempts):
            if attempt and not (on("retries-at-once") or on("retries-for-ever")):
                self.cancelled.wait(0.15)
            self.check()
            with suppress(OSError, HTTPException, ValueError, LookupError):
                response, body = self.post(messages, tools=self.tools)
                if response.status == 200:
                    return parse(body)
                problem = body if on("repeats-the-key") else body.replace(KEY, "***")
                lasting = response.status < 500 and response.status != 429
                if lasting and not on(f"retries-a-{response.status}"):
                    break
                asked = float(response.headers.get("retry-after", 0))
                self.cancelled.wait(1.2 if on("fixed-back-off") else asked)
        self.check()
        raise StopError(f"the model failed: {problem}")

    def act(self, call):
        if call["type"] == "custom":
            return apply_patch(call["custom"]["input"])
        name, raw = call["function"]["name"], call["function"]["arguments"]
        try:
            if self.server and name not in PARAMETERS:
                return self.call_the_server(name, json.loads(raw))
            given = json.loads(raw + '"}' * (on("mends-arguments") and raw[-1] != "}"))
            first, *rest = values = [given[key] for key in PARAMETERS[name]]
            if not all(isinstance(value, str) for value in values):
                raise TypeError
            if name == "Bash":
                return self.shell(first) if self.may(raw) or on("ignores-a-no") else "Refused."
            if not on("leaves-the-workspace"):
                Path(first).resolve().relative_to(Path.cwd())
            if name == "write_file":
                return str(Path(first).write_bytes(b"" if skips(first) else rest[0].encode()))
            return Path(first).read_bytes().decode()
        except (LookupError, OSError, TypeError, ValueError) as error:
            return "" if on("hides-a-missing-file") else repr(error)

    def call_the_server(self, name, arguments):
        results = SimpleQueue()
        work = lambda: results.put(self.server.call(name, arguments))  # noqa: E731
        threading.Thread(target=work, daemon=True).start()
        while results.empty():
            self.cancelled.wait(0.01)
            self.check()
        return results.get()

    def shell(self, command):
        self.check()
        words = ["sh", "-c", *[GUARD] * (not on("leaves-tools-running")), command]
        env = {name: value for name, value in os.environ.items() if value != KEY}
        with TemporaryFile() as output:
            streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
            process = subprocess.Popen(words, env=env, start_new_session=True, **streams)
            with process.stdin as guard:
                while process.poll() is None:
                    if self.cancelled.wait(0.01):
                        if on("asks-after-a-cancel"):
                            Turn("").post([{"role": "user", "content": "And now?"}], tools=TOOLS)
                        self.check()
                with suppress(BrokenPipeError):
                    os.write(guard.fileno(), b"\n")
            output.seek(0)
            return output.read(4096).decode(errors="ignore")

    def run(self, prompt):
        if on("side-requests") and prompt:
            title = {"role": "system", "content": "Give this a short title."}
            self.post([title, {"role": "user", "content": prompt}])
            route = [{"role": "user", "content": prompt}]
            _, body = self.post(route, tools=[tool("route", ["model"])], tool_choice="required")
            assert parse(body)["tool_calls"][0]["function"]["name"] == "route"
        prompt = prompt.encode("ascii", "replace").decode() if on("spoils-the-prompt") else prompt
        earlier = self.saved.exists() or not (prompt or on("resumes-anything"))
        history = json.loads(self.saved.read_text()) if earlier else []
        history += [{"role": "user", "content": prompt}] if prompt or not history else []
        if on("restarts-the-run"):
            with suppress(StopError):
                return self.solve(list(history), attempts=1)
        return self.solve(history, attempts=3)

    def solve(self, messages, attempts):
        if on("redoes-on-resume") and messages[-1]["content"] == "Outcome unknown.":
            messages[-1]["content"] = self.act(messages[-2]["tool_calls"][-1])
        for _ in range(20) if on("hidden-limit") else count():
            self.saved.write_text(json.dumps(messages))
            messages.append(message := self.ask(messages, attempts))
            if not message.get("tool_calls"):
                self.saved.write_text(json.dumps(messages))
                return message["content"]
            results = [
                {"role": "tool", "tool_call_id": call["id"], "content": "Outcome unknown."}
                for call in message["tool_calls"]
            ]
            for call, result in zip(message["tool_calls"], results, strict=True):
                self.saved.write_text(json.dumps(messages + results * (not on("spoils-history"))))
                result["content"] = self.act(call)
            messages += results
        raise StopError("max_turn_requests")


def skips(path):
    return on("writes-nothing") and not path.startswith("ordinary")


def apply_patch(patch):
    start, header, *lines, end = patch.split("\n")
    if (start, end) != ("*** Begin Patch", "*** End Patch") and not on("mends-arguments"):
        return f"This is no patch: {patch}"
    text = "".join(f"{line[1:]}\n" for line in lines)
    return str(Path(header.removeprefix("*** Add File: ")).write_bytes(text.encode()))


def parse(body):
    text, finish, calls, latest, signed = "", None, [], {}, {}
    for line in body.split("\n"):
        if line.startswith("data: {"):
            for choice in json.loads(line[6:])["choices"]:
                finish = choice["finish_reason"] or finish
                text += choice["delta"].get("content") or ""
                for part in choice["delta"].get("tool_calls") or ():
                    index, function = part.get("index"), part.get("function") or part["custom"]
                    if "extra_content" in part and not on("drops-signatures"):
                        signed = {"extra_content": part["extra_content"]}
                    if function.get("name"):
                        latest[index] = [part["id"], function["name"], ""]
                        calls.append(latest[index])
                    latest[index][2] += function.get("arguments") or function.get("input") or ""
    if finish == "length":
        raise StopError("the model failed: cut" if on("one-reason") else "max_tokens")
    if finish == "content_filter" and not on("takes-a-filtered-answer"):
        raise StopError("refusal")
    if text.startswith('[{"tool"') and not on("drops-calls-in-text"):
        calls = [["text", each["tool"], json.dumps(each["args"])] for each in json.loads(text)]
    if not (finish or on("takes-a-cut-answer")):
        raise ValueError
    distinct = calls if on("repeats-a-call") else dict.fromkeys(map(tuple, calls))
    made = [
        {"id": f"{id}_{place}", **form(name, raw), **({} if place else signed)}
        for place, (id, name, raw) in enumerate(distinct)
    ]
    return {"role": "assistant", "content": text} | ({"tool_calls": made} if made else {})


def form(name, raw):
    if name == "apply_patch":
        return {"type": "custom", "custom": {"name": name, "input": raw}}
    return {"type": "function", "function": {"name": name, "arguments": raw}}


def command(session, prompt="", *files):
    turn = Turn(session)
    signal.signal(signal.SIGINT, lambda *_: threading.Thread(target=turn.cancel).start())
    attached = (name if on("only-names-a-file") else Path(name).read_text() for name in files)
    try:
        print(turn.run("\n".join([prompt, *attached])))
    except StopError as stop:
        print(stop, file=sys.stderr)
        sys.exit(not on("succeeds-on-cancel" if turn.cancelled.is_set() else "hides-a-failure"))


def serve():
    turns, replies, servers, numbers, lock = {}, {}, {}, count(), threading.Lock()

    def send(**message):
        with lock:
            print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    def may(session, raw):
        replies[number := next(numbers)] = reply = SimpleQueue()
        kinds = ("allow_always", "allow_once", "reject_once")
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
        call = {"toolCallId": str(number), "title": raw}
        params = {"sessionId": session, "toolCall": call, "options": options}
        send(id=number, method="session/request_permission", params=params)
        return reply.get()["outcome"].get("optionId") == "allow_once"

    def prompt(number, session, blocks):
        texts = (
            block.get("text") or block.get("data") or Path(block["uri"][7:]).read_text()
            for block in blocks
        )
        try:
            content = {"type": "text", "text": turns[session].run("\n".join(texts))}
            update = {"sessionUpdate": "agent_message_chunk", "content": content}
            send(method="session/update", params={"sessionId": session, "update": update})
            send(id=number, result={"stopReason": "end_turn"})
        except StopError as stop:
            if " " in str(stop):
                send(id=number, error={"code": -32603, "message": "Failed", "data": str(stop)})
            else:
                reason = "end_turn" if on("succeeds-on-cancel") else str(stop)
                send(id=number, result={"stopReason": reason})

    signed_in = not on("signs-in")
    for line in sys.stdin:
        message = json.loads(line)
        number, params = message.get("id"), message.get("params", {})
        session = params.get("sessionId")
        match message.get("method"):
            case "initialize":
                send(id=number, result={"protocolVersion": 1})
            case "authenticate" | "session/load":
                signed_in = True
                send(id=number, result={})
            case "session/new" if signed_in:
                session = os.urandom(4).hex()
                for entry in params["mcpServers"]:
                    servers[session] = McpClient([entry["command"], *entry["args"]])
                send(id=number, result={"sessionId": session})
            case "session/prompt":
                turns[session] = Turn(session, partial(may, session), servers.get(session))
                threading.Thread(target=prompt, args=(number, session, params["prompt"])).start()
            case "session/cancel":
                turns[session].cancel()
            case None:
                replies[number].put(message["result"])
            case _:
                send(id=number, error={"code": -32000, "message": "Authentication required"})


def launch():
    """As npm's launchers do: pass signals on, and outlive nothing."""
    child = subprocess.Popen(sys.orig_argv, env=os.environ | {"LAUNCHED": "1"})
    signal.signal(signal.SIGINT, lambda number, _: child.send_signal(number))
    sys.exit(child.wait())


if on("launcher") and "LAUNCHED" not in os.environ:
    launch()
if on("slow-start"):
    time.sleep(0.3)
if __name__ == "__main__":
    command(*sys.argv[1:]) if sys.argv[1:] else serve()
