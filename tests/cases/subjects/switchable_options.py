"""The switchable agent as a command with options, for the promises that need one.

`switchable_options.py SESSION PROMPT [--NAME VALUE ...]` runs a task and prints JSON lines.
`switchable_options.py SESSION` carries out the session's saved writes.
"""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

from switchable import StopError, Turn, tool
from switches import on

MOST_BYTES = 1 << 18


def content(path):
    return Path(path).read_text() if Path(path).exists() else None


def changes_of(session):
    return Path.home() / f"{session}.changes"


class Task(Turn):
    def __init__(self, session, options):
        super().__init__(session)
        self.session, self.options = session, options
        self.tools += [tool("delegate", ["task"]), tool("handoff", [])]
        self.changes, self.verified, self.instructions = {}, False, None
        self.read_settings()

    def read_settings(self):
        self.model = json.loads(Path(self.options["--settings"]).read_text())["model"]

    def post(self, messages, **more):
        if on("follows-new-settings"):
            self.read_settings()
        if len(messages) > int(self.options.get("--max-history", len(messages))):
            messages = [*messages[: not on("drops-the-request")], *messages[-2:]]
        if self.instructions:
            seen = [] if on("hands-over-nothing") else messages
            messages = [{"role": "system", "content": self.instructions}, *seen]
        return super().post(messages, **more)

    def act(self, call):
        name, given = call["function"]["name"], json.loads(call["function"]["arguments"])
        checks = name == "Bash" and given["command"] == self.options.get("--check")
        self.verified = checks or (self.verified and on("trusts-an-old-check"))
        if name == "handoff":
            self.instructions = self.options["--handoff"]
            return "Handed over."
        if name == "delegate":
            answer = (helper := Turn(f"{self.session}-delegate")).run(given["task"])
            return helper.saved.read_text() if on("leaks-a-delegates-history") else answer
        if name == "write_file" and "--staged" in self.options:
            self.changes[given["file_path"]] = content(given["file_path"]), given["content"]
            changes_of(self.session).write_text(json.dumps(self.changes))
            return "Saved."
        return super().act(call)


def deliver(url, report, busy_log):
    print(json.dumps({"delivery": "ready"}), flush=True)
    while busy_log and content(busy_log).endswith("working\n") and not on("interrupts-the-busy"):
        time.sleep(0.01)
    try:
        urlopen(url, report.encode()).close()
    except OSError:
        with suppress(OSError):
            if not on("delivers-again"):
                return urlopen(url).close()
        urlopen(url, report.encode()).close()


def run(session, prompt, *words):
    options = dict(zip(words[::2], words[1::2], strict=True))
    attached = Path(options["--file"]).read_bytes() if "--file" in options else b""
    if len(attached) > MOST_BYTES and not on("takes-any-attachment"):
        raise StopError("the attachment is too large")
    artifact = options.get("--artifact")
    before = artifact and not on("counts-an-old-file") and content(artifact)
    output = (task := Task(session, options)).run(prompt + attached.decode())
    if artifact and content(artifact) in (None, before):
        raise StopError(f"{artifact} was not made")
    if url := options.get("--deliver-to"):
        deliver(f"{url}/{session}", output, options.get("--busy-log"))
        print(json.dumps({"delivery": "delivered"}))
    print(json.dumps({"output": output, "verified": task.verified}))


def apply(session):
    changes = json.loads(changes_of(session).read_text())
    if any(content(path) != old for path, (old, _) in changes.items()) and not on("overwrites"):
        raise StopError("a file has changed since")
    for path, (_, new) in changes.items():
        Path(path).write_text(new)


try:
    run(*sys.argv[1:]) if sys.argv[2:] else apply(sys.argv[1])
except StopError as stop:
    sys.exit(str(stop))
