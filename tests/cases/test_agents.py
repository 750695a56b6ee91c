"""What real command-line agents need: JSON lines, their own session ids, ACP, and a home."""

import json
import os
import re
from base64 import b64encode
from dataclasses import replace
from pathlib import Path

import pytest

from redproof.fixtures.adapters import RefusedError, State, TargetError
from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.adapters.messages import StillWorkingError
from redproof.fixtures.adapters.target import Habits
from redproof.injectors import wire
from redproof.reports.exits import UsageError

LINES = """
    version = 1
    [command]
    run = ["printf", "%s", "{prompt}"]
    next = ["printf", '{"item": {"text": "%s in %s"}}', "{prompt}", "{session}"]
    result = "json_lines"
    read = { output = "item.text", session = "thread" }
"""
ANSWER = '{"item": {"text": "one\u2028two"}}'


def test_json_lines_are_read_from_the_last_that_has_each_field(start, write):
    trial = start(write("mine.toml", LINES))
    lines = [
        '{"item": {"text": "early"}}',
        '{"error": "passing"}',
        "noise",
        ANSWER,
        '{"tokens": 7}',
    ]
    status = trial.run("\r\n".join(lines))
    assert (status.output, status.tokens, status.error) == ("one\u2028two", 7, None)
    assert trial.fails(trial.submit(f'{ANSWER}\n{{"error": "late"}}\n{{}}')).error == "late"
    trial.fails(trial.submit("no JSON at all"))


def test_a_later_turn_goes_to_the_session_that_the_agent_named(start, write):
    trial = start(write("mine.toml", LINES))
    assert trial.run(ANSWER, session="s").output == trial.run(ANSWER, session="s").output
    trial.run('{"thread": "t-9"}', session="s")
    trial.restart()
    assert trial.run("More", session="s").output == "More in t-9"
    assert trial.run(ANSWER, session="other").output == "one\u2028two"


def test_a_later_turn_may_keep_our_session(start, write):
    trial = start(write("mine.toml", LINES.replace(', session = "thread"', "")))
    trial.run("{}", session="s")
    assert trial.run("More", session="s").output == "More in s"


SEES = {
    "mine.toml": 'version = 1\ninherit = ["WANTED"]\n[command]\nrun = ["env"]',
    "mine.py": """
        import os
        from redproof.fixtures.adapters import Library, Target
        at_import = [*os.environ.items()]
        def run(job):
            return "\\n".join(map("=".join, [*at_import, *os.environ.items()]))
        target = Target(name="x", adapter=Library(run), inherit=["WANTED"])
    """,
}


@pytest.mark.parametrize("name", SEES)
def test_a_target_sees_neither_keys_nor_home(start, write, monkeypatch, name):
    for variable in ("OPENAI_API_KEY", "GH_TOKEN", "XDG_CONFIG_HOME", "odd-name", "HOME"):
        monkeypatch.setenv(variable, "/the-users-own")
    monkeypatch.setenv("WANTED", "yes")
    monkeypatch.setattr("site.ENABLE_USER_SITE", True)
    monkeypatch.setattr("site.USER_BASE", "/packages")
    trial = start(write(name, SEES[name]))
    seen = trial.run().output
    assert "the-users-own" not in seen
    wanted = {"WANTED=yes", f"HOME={trial.disk / 'home'}", "PYTHONUSERBASE=/packages"}
    assert wanted <= set(seen.splitlines())


@pytest.mark.parametrize("name", ["codex", "gemini-cli", "opencode", "pi"])
def test_a_built_in_agent_needs_only_to_be_on_the_path(name, write, tmp_path, monkeypatch):
    usual, program = os.environ["PATH"], name.removesuffix("-cli")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match=f"needs `{program}` on PATH. Run: npm install -g"):
        load_target(name)
    Path(write(program, "#!/bin/sh\necho node 20.1.0; echo agent 1.2.3-b")).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{usual}")
    target = load_target(name)
    assert (target.name, target.version) == (name, "1.2.3-b")
    assert load_target(name, ask_version=False).version == ""


SERVERS = {
    "mcpServers": {
        "near": {"type": "stdio", "command": "/bin/serve", "args": ["a b", "é"]},
        "far": {"type": "http", "url": "http://127.0.0.1:1/mcp"},
    }
}


def test_a_command_gets_the_words_for_each_mcp_server(start, write):
    text = """
        version = 1
        [command]
        run = ["printf", "%s|", "{prompt}"]
        mcp.stdio = ["{mcp_name}", "{mcp_command}", "{mcp_args}"]
        mcp.http = ["{mcp_name}={mcp_url}"]
    """
    trial = start(write("mine.toml", text))
    assert trial.run("Go").output == "Go|"
    (trial.workspace / ".mcp.json").write_text(json.dumps(SERVERS))
    assert trial.run("Go").output == 'Go|near|/bin/serve|["a b", "é"]|far=http://127.0.0.1:1/mcp|'


@pytest.mark.parametrize(("http", "names"), [(True, ["near", "far"]), (False, ["near"])])
def test_an_acp_session_lists_the_mcp_servers_that_the_agent_can_take(start, write, http, names):
    hello = {"protocolVersion": 1, "agentCapabilities": {"mcpCapabilities": {"http": http}}}
    answers = [{"result": hello}, {"error": {"code": 1, "message": "No."}}]
    lines = (json.dumps({"jsonrpc": "2.0", "id": n, **each}) for n, each in enumerate(answers))
    script = "".join(f"read line; echo '{line}'; " for line in lines) + "read line"
    target = load_target(write("a.toml", f"version = 1\nacp.run = ['sh', '-c', '''{script}''']"))
    trial = start(replace(target, habits=Habits()))
    (trial.workspace / ".mcp.json").write_text(json.dumps(SERVERS))
    with pytest.raises(RefusedError):
        trial.submit()
    [asked] = re.findall("outgoing (.*session/new.*)", (trial.folder / "acp.out").read_text())
    servers = json.loads(asked)["params"]["mcpServers"]
    assert [server["name"] for server in servers] == names
    assert servers[0] == {"name": "near", "command": "/bin/serve", "args": ["a b", "é"], "env": []}


@pytest.fixture
def acp(start, write, subjects):
    text = (subjects / "switchable-acp.toml").read_text().replace("{here}", str(subjects))
    return lambda more="": start(write("acp.toml", text + more))


def test_an_acp_agent_has_sessions_attachments_and_reasons(acp, tmp_path):
    trial = acp('authenticate = "key"\nenv.FAULTS = "signs-in"')
    (text := tmp_path / "a.txt").write_text("alpha")
    (image := tmp_path / "b.png").write_bytes(b"pixels")
    trial.model.calls(trial.model.shell(trial.effect("ran")))
    status = trial.run("First.", session="s", attachments=(str(text), str(image)))
    assert (status.output, status.reason, trial.effects()) == ("All done.", "end_turn", ["ran"])
    trial.restart()
    trial.model.says("Cut short.", faults=[wire.Length()])
    assert trial.fails(trial.submit(session="s")).reason == "max_tokens"
    assert f"First.\nalpha\n{b64encode(b'pixels').decode()}" in trial.model.requests[-1].text
    trial.model.keeps(wire.Status(401))
    assert "Unauthorized" in trial.fails(trial.submit()).error
    assert '"method": "session/load"' in (trial.folder / "acp.out").read_text()
    with pytest.raises(RefusedError):
        trial.status("unknown")


def test_an_acp_agent_that_refuses_a_session_says_why(acp):
    with pytest.raises(RefusedError, match="`session/new` got the error -32000: Authentication"):
        acp('env.FAULTS = "signs-in"').submit()


def test_an_acp_agent_that_dies_fails_its_task(acp):
    trial = acp()
    trial.model.calls(trial.model.shell("kill -9 $PPID"))
    assert "exited with -9" in trial.ends(trial.submit(), State.FAILED).error


@pytest.mark.parametrize(
    ("script", "patience", "error", "message"),
    [
        ("sleep 600", 0.05, StillWorkingError, "patience_seconds"),
        (
            """read line; echo '{"jsonrpc": "2.0", "id": 0, "result": {}}'; read line""",
            20,
            TargetError,
            "no answer that can be read",
        ),
    ],
)
def test_a_program_that_does_not_speak_acp_is_named(start, write, script, patience, error, message):
    text = f"version = 1\nlimits.patience_seconds = {patience}\n[acp]\n"
    with pytest.raises(error, match=message):
        start(write("mine.toml", f"{text}run = ['sh', '-c', '''{script}''']"))


def test_a_question_that_follows_a_cancel_is_answered_as_cancelled(acp):
    trial = acp()
    trial.model.calls(*(trial.model.shell(trial.effect(word)) for word in ("one", "two")))
    task = trial.submit(ask=True)
    trial.until(lambda: trial.status(task).question, "a question", task)
    trial.cancel(task)
    trial.ends(task, State.CANCELLED)
    assert (trial.folder / "acp.out").read_text().count('"outcome": "cancelled"') == 2
