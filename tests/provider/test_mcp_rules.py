"""What the fake MCP server refuses, when its script fails a test, and its process and files."""

import json
import socket
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
import requests

from redproof.fixtures.mcp import McpServer, Result
from redproof.fixtures.provider import ScriptError
from redproof.injectors import wire
from redproof.runners.cli import main

NEW, OLD = "2026-07-28", "2025-11-25"
HELLO = {"protocolVersion": OLD, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}


def message(method, params=None, id=1):
    return {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": id} if id else {})


def stateless(method, version=NEW, id=1, **params):
    meta = {"protocolVersion": version, "clientCapabilities": {}}
    params["_meta"] = {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}
    headers = {
        "mcp-protocol-version": version,
        "mcp-method": method,
        "mcp-name": params.get("name"),
    }
    return message(method, params, id), headers


def post(server, body, headers=None):
    return requests.post(server.url, json=body, headers=headers)


def call(server, tool="pay", id=1):
    return post(server, *stateless("tools/call", id=id, name=tool))


@pytest.fixture
def fake():
    with closing(McpServer()) as server:
        yield server


@pytest.fixture
def start(fake):
    started = []

    def start():
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(fake.command, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def lines(*messages):
    return b"".join(json.dumps(each).encode() + b"\r\n\n" for each in messages)


LIST, HEADERS = stateless("tools/list")


@pytest.mark.parametrize(
    ("body", "headers", "status", "code"),
    [
        (LIST, HEADERS | {"origin": "http://localhost:3000"}, 200, None),
        (LIST, HEADERS | {"origin": "https://pages.example"}, 403, -32600),
        (LIST, HEADERS | {"origin": "http://["}, 403, -32600),
        (LIST, HEADERS | {"accept": "application/json"}, 406, -32600),
        (LIST, HEADERS | {"mcp-method": "ping"}, 400, -32020),
        (LIST, {}, 400, -32020),
        (message("tools/list"), HEADERS, 400, -32602),
        (*stateless("tools/list", "2099-01-01"), 400, -32022),
        (*stateless("ping"), 404, -32601),
        (*stateless("tools/call"), 400, -32602),
        (*stateless("tools/call", id=None, name="pay"), 400, -32600),
        (message("tools/list"), {}, 400, -32600),
        (message("tools/list"), {"mcp-session-id": "other"}, 404, -32600),
        (message("initialize", {}), {}, 400, -32602),
        ([LIST], HEADERS, 400, -32600),
        (None, {}, 400, -32700),
    ],
)
def test_what_the_specification_refuses(mcp_server, body, headers, status, code):
    answer = post(mcp_server, body, headers)
    assert (answer.status_code, answer.json().get("error", {}).get("code")) == (status, code)
    assert bool(mcp_server.requests[0].refusal) == bool(code)


def test_a_session_from_its_handshake_to_its_end(mcp_server):
    opened = post(mcp_server, message("initialize", HELLO))
    session = {"mcp-session-id": opened.headers["mcp-session-id"]}
    assert (
        post(mcp_server, message("notifications/initialized", id=None), session).status_code == 202
    )
    assert post(mcp_server, message("ping"), session).json()["result"] == {}
    assert post(mcp_server, message("prompts/list"), session).json()["error"]["code"] == -32601
    assert not post(mcp_server, message("ping"), session | {"mcp-protocol-version": "1"}).ok
    assert mcp_server.requests[-1].refusal == "Unsupported protocol version: 1"
    listening = requests.get(mcp_server.url, headers=session)
    assert (listening.status_code, listening.headers["allow"]) == (405, "POST")
    assert requests.get(f"{mcp_server.root}/other").status_code == 404
    ends = [requests.delete(mcp_server.url, headers=session).status_code for _ in range(2)]
    assert ends == [200, 404]


def test_the_revision_is_negotiated(mcp_server):
    def offer(version):
        return post(mcp_server, message("initialize", HELLO | {"protocolVersion": version})).json()

    assert offer("2025-06-18")["result"]["protocolVersion"] == "2025-06-18"
    assert offer("2099-01-01")["result"]["protocolVersion"] == OLD
    mcp_server.configure(versions=[NEW])
    assert offer(OLD)["error"]["data"] == {"supported": [NEW], "requested": OLD}


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (lambda fake: fake.reply("pay", times=2), "pay: reply '' was used 1 of 2 times"),
        (lambda fake: fake.tool("pay"), "nothing was scripted for request 1: http tools/call pay"),
        (lambda fake: fake.reply("other"), "nothing was scripted"),
        (lambda fake: fake.expire_session("pay"), "expire the HTTP session was never used"),
        (lambda fake: fake.respond("pay", lambda call: 1), "not a string or a Result"),
        (lambda fake: fake.reply("pay", faults=[wire.Length()]), "not a model's answer"),
        (lambda fake: fake.reply("pay", faults=[wire.EmptyChoices()]), "not a model's answer"),
        (lambda fake: fake.reply("pay", faults=[wire.ContextFullEvent()]), "not a model's answer"),
    ],
)
def test_what_did_not_run_fails_the_script(fake, script, problem):
    script(fake)
    call(fake)
    with pytest.raises(ScriptError, match=problem):
        fake.verify()


def test_a_retry_is_the_same_call_under_another_id(fake):
    fake.fail("pay", status=401, times=2)
    call(fake, id=1), call(fake, id=2)
    with pytest.raises(ScriptError, match="sent again as request 2"):
        fake.assert_lasting_errors_not_retried()


@pytest.mark.parametrize(
    "mistake",
    [
        lambda fake: fake.reply("pay", {"not": "text"}),
        lambda fake: fake.respond("pay", "no function"),
        lambda fake: fake.configure(versions=OLD),
        lambda fake: fake.fail("pay", status=99),
        lambda fake: Result(structured={"a": object()}),
    ],
)
def test_an_impossible_step_is_refused(fake, mistake):
    with pytest.raises((TypeError, ValueError)):
        mistake(fake)


def test_a_wait_for_what_never_came_fails(fake):
    with pytest.raises(TimeoutError, match="1 calls were not cancelled"):
        fake.wait_for_cancel(0)
    with pytest.raises(AssertionError, match="No stdio process was started"):
        fake.wait_for_exit()


def test_lines_are_taken_in_their_order(fake, start):
    fake.reply("pay", "paid")
    pay = {"name": "pay"}
    sent = [message("ping"), message("tools/call", pay, 2), message("initialize", HELLO, 3)]
    sent += [message("tools/call", pay, None), message("tools/call", pay, 4)]
    sent += [message("notifications/cancelled", {"requestId": 4}, None)]
    process = start()
    process.stdin.write(lines(*sent))
    process.stdin.flush()
    answers = [json.loads(process.stdout.readline()) for _ in range(4)]
    assert {each["id"]: "result" in each for each in answers} == {
        1: True,
        2: False,
        3: True,
        4: True,
    }
    assert process.communicate(timeout=30) == (b"", b"")
    logged = fake.wait_for_requests(len(sent))
    assert [request.json for request in logged] == sent
    assert [request.id for request in logged if request.cancelled] == [4]
    assert (process.returncode, fake.processes[0].pid) == (0, process.pid)


def test_a_process_that_lingers_ends_with_the_fake(fake, start):
    fake.configure(linger=True)
    gate = fake.reply("pay", "late").hold()
    process = start()
    with process.stdin:
        process.stdin.write(lines(stateless("tools/call", name="pay")[0]))
    gate.wait(30)
    gate.release()
    assert b"late" in process.stdout.readline()
    with pytest.raises(TimeoutError, match="did not end"):
        fake.wait_for_exit(0.02)
    fake.close()
    assert process.wait(30) == 0


def test_a_process_dies_inside_a_line(fake, start):
    fake.reply("pay", faults=[wire.Disconnect(byte=5)])
    process = start()
    process.stdin.write(lines(stateless("tools/call", name="pay")[0]))
    process.stdin.flush()
    assert (process.stdout.read(), process.wait(30)) == (b'{"jso', 1)


def test_a_process_with_no_fake_says_so(fake):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        command = [*fake.command[:-1], str(deaf.getsockname()[1])]
        ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert "no MCP server on port" in ended.stderr


SCRIPT = """
stream = false
[[tool]]
name = "pay"
description = "Pay."
[[step]]
on = "list_tools"
gates = [{ name = "list" }]
[[step]]
on = "handshake"
optional = true
[[step]]
tool = "pay"
expire_session = true
optional = true
[[step]]
tool = "pay"
fail = -32000
[[step]]
tool = "pay"
fail = -32000
status = 503
[[step]]
tool = "pay"
reply = "paid"
faults = [{ kind = "slice" }]
"""
CLIENT = """
import json, os, subprocess, sys
command = json.loads(os.environ["REDPROOF_MCP_COMMAND"])
assert os.environ["REDPROOF_MCP_URL"] == os.environ["REDPROOF_URL"] + "/mcp"
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
    print(sys.argv[1], file=server.stdin, flush=True)
    print(server.stdout.readline())
"""


def test_a_script_file_and_the_control_routes(mcp_server, tmp_path):
    (path := tmp_path / "tools.toml").write_text(SCRIPT, "utf-8-sig", newline="\r\n")
    mcp_server.load(path)
    assert requests.post(f"{mcp_server.root}/_redproof/gates/list/release").ok
    assert post(mcp_server, LIST, HEADERS).json()["result"]["tools"][0]["description"] == "Pay."
    assert [call(mcp_server).status_code for _ in range(3)] == [200, 503, 200]
    log = requests.get(f"{mcp_server.root}/_redproof/requests").json()
    assert [(entry["tool"], entry["effect"]) for entry in log[2:]] == [
        ("pay", False),
        ("pay", True),
    ]


@pytest.mark.parametrize(("times", "code"), [(1, 0), (2, 1)])
def test_serve_runs_a_command(tmp_path, capfd, times, code):
    (path := tmp_path / "tools.toml").write_text(f"[[step]]\ntool='t'\nreply='ok!'\ntimes={times}")
    line = json.dumps(stateless("tools/call", name="t")[0])
    assert main(["serve", str(path), "--mcp", "--", sys.executable, "-c", CLIENT, line]) == code
    assert "ok!" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "has no [[step]]"),
        ("version = 2", "version: found 2, expected 1"),
        ("versions = ['1']\n[[step]]\non = 'handshake'", "versions: versions are some of"),
        ("[[tool]]\nname = 't'\nschema.a = 1979-05-27\n[[step]]", "tool 1: Object of type date"),
        ("[[step]]\ntool = 't'", "step 1: it needs one of"),
        ("[[step]]\nreply = 'x'", "step 1: `reply` needs a `tool`"),
        ("[[step]]\ntool = 't'\nreply = 'x'\nstatus = 500", "`status` does not go with `reply`"),
        ("[[step]]\ntool = 't'\nreply = 'x'\ntimes = 0", "step 1: times must be"),
        ("[[step]]\non = 'handshake'\nfaults = [{ kind = 'stal' }]", "Did you mean `stall`?"),
    ],
)
def test_a_bad_script_names_its_place_and_cause(tmp_path, capsys, text, words):
    (path := tmp_path / "tools.toml").write_text(text)
    assert main(["serve", str(path), "--mcp"]) == 2
    assert words in capsys.readouterr().err


def test_the_manual_has_a_valid_script(fake, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "mcp.md").read_text(encoding="utf-8")
    text = manual.partition("```toml")[2].partition("```")[0]
    (path := tmp_path / "tools.toml").write_text(text, "utf-8")
    assert len(fake.load(path)) == len(tomllib.loads(text)["step"])
