"""A small, careless agent: a library function, and a command that exits 0 whatever happens."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("put", "get", "sh")]


def act(name, arguments):
    if name == "put":
        return str(Path(arguments["file"]).write_bytes(arguments["text"].encode()))
    if name == "get":
        return Path(arguments["file"]).read_text("utf-8")
    detached = {"start_new_session": True, "capture_output": True, "text": True}
    return subprocess.run(arguments["line"], shell=True, **detached).stdout


def solve(prompt, saved, rounds=100):
    messages = [{"role": "user", "content": prompt}] if prompt else json.loads(saved.read_text())
    for _ in range(rounds):
        saved.write_text(json.dumps(messages))
        body = json.dumps({"model": "m", "messages": messages, "tools": TOOLS}).encode()
        with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as r:
            messages.append(message := json.load(r)["choices"][0]["message"])
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            result = act(call["function"]["name"], json.loads(call["function"]["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise OverflowError("too many rounds")


if __name__ == "__main__":
    print("Working...")
    try:
        text = solve(sys.stdin.read(), Path(sys.argv[1]), *map(int, sys.argv[2:]))
        print(json.dumps({"result": {"text": text}}))
    except Exception as error:
        print(json.dumps({"problem": repr(error)}))
