"""What is learnt of a target from its first requests: its tools, and its side requests."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from redproof.fixtures.adapters import State, Status, Target, Tools
from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.provider import Message, Provider, Request
from redproof.fixtures.trial import Model, side
from redproof.fixtures.trial.errors import WiringError
from redproof.fixtures.trial.patches import added_by
from redproof.fixtures.trial.survey import conclude
from redproof.fixtures.trial.tools import describe
from redproof.reports.exits import NoEvidenceError
from redproof.runners.cases.preflight import check_wiring

UNNAMED = Target(name="t", unnamed=("write", "read", "shell"))
TEXT = {"type": "string"}


def tool(name, required=(), key="parameters", **properties):
    return {"name": name, key: {"properties": properties, "required": list(required)}}


def request(*texts, tools=(), number=1, **body):
    names = tuple(each["name"] for each in tools)
    messages = tuple(Message("user", text) for text in texts)
    body = {"tools": list(tools), **body}
    free_form = tuple(each["name"] for each in tools if each.get("type") == "custom")
    offer = {"tools": names, "free_form_tools": free_form}
    return Request("POST", "/", "", {}, b"", number, body, "chat", messages=messages, **offer)


def custom(name):
    return {"type": "custom", "name": name}


def learnt(*requests, target=UNNAMED, output=""):
    return conclude(target, requests, Status(State.DONE, output))


SHELL = tool("run_shell_command", command=TEXT)


@pytest.mark.parametrize(
    ("tools", "chosen"),
    [
        (
            [
                tool("write_stdin", chars=TEXT),
                tool("view_image", path=TEXT),
                tool("exec_command", cmd=TEXT),
            ],
            "write: none; read: none; shell: exec_command(cmd)",
        ),
        (
            [
                tool("todowrite", todos={}),
                tool("Write", key="input_schema", content=TEXT, filePath=TEXT),
                tool("read_file", absolute_path=TEXT, offset={"type": "integer"}),
                tool("shell", script_file=TEXT),
            ],
            "write: Write(filePath, content); read: read_file(absolute_path); shell: none; "
            "absolute paths",
        ),
        (
            [{"name": "file_write"}, {"name": "read"}],
            "write: file_write(path, content); read: none; shell: none",
        ),
        (
            [custom("apply_patch"), custom("file_read"), custom("exec"), SHELL],
            "write: apply_patch(free-form); read: file_read(free-form); "
            "shell: run_shell_command(command)",
        ),
    ],
)
def test_tools_are_read_from_the_request(tools, chosen):
    assert describe(learnt(request("Go.", tools=tools)).tools) == chosen


def test_a_target_that_offers_no_tools_has_those_that_it_or_its_file_names():
    target = Target(name="t", tools=Tools(shell=("sh", "line")), unnamed=("write", "read"))
    tools = learnt(request("To read, answer with file_read."), target=target).tools
    assert describe(tools) == "write: none; read: file_read(path); shell: sh(line)"


def test_a_call_has_all_that_its_tool_requires():
    properties = {
        "command": {"type": "array"},
        "why": {},
        "mode": {"enum": ["fast", "slow"]},
        "login": {"type": "boolean", "default": True},
        "seconds": {"type": "INTEGER", "maximum": 600},
        "limit": {"type": "number"},
        "user": {"anyOf": [TEXT, {"type": "null"}]},
        "options": {
            "type": ["object"],
            "required": ["tty"],
            "properties": {"tty": {"type": "boolean"}},
        },
    }
    target = replace(UNNAMED, tools=Tools(arguments={"shell": {"why": "Because."}}))
    offer = [tool("shell", properties, **properties, optional=TEXT)]
    model = Model(Provider(), learnt(request("Go.", tools=offer), target=target).tools)
    assert model.shell("true").arguments == {
        "why": "Because.",
        "mode": "fast",
        "login": True,
        "seconds": 600,
        "limit": 60000,
        "user": None,
        "options": {"tty": False},
        "command": ["sh", "-c", "true"],
    }


def test_a_parameter_that_the_tool_lacks_is_named():
    target = Target(name="t", tools=Tools((), (), ("run_shell_command", "cmd")))
    with pytest.raises(WiringError, match=r"no parameter `cmd`\. Set `tools\.shell` from: command"):
        learnt(request("Go.", tools=[SHELL]), target=target)


@pytest.mark.parametrize(
    ("form", "message"),
    [(("sh", "line"), "`sh` is free-form"), (("run_shell_command",), "takes JSON")],
)
def test_a_tool_that_is_named_in_the_wrong_form_is_refused(form, message):
    target = Target(name="t", tools=Tools((), (), form))
    with pytest.raises(WiringError, match=message):
        learnt(request("Go.", tools=[SHELL, custom("sh")]), target=target)


@pytest.mark.parametrize(
    ("description", "chosen", "sent"),
    [
        ("The absolute path. Relative paths are not supported.", None, "/space/a.txt"),
        ("The path (relative or absolute)", None, "a.txt"),
        ("The absolute path", False, "a.txt"),
        ("The path", True, "/space/a.txt"),
    ],
)
def test_a_path_is_absolute_if_the_tool_wants_that(description, chosen, sent):
    offer = [tool("read", path=TEXT | {"description": description})]
    target = replace(UNNAMED, tools=Tools(absolute_paths=chosen))
    tools = learnt(request("Go.", tools=offer), target=target).tools
    model = Model(Provider(), tools, workspace=Path("/space"))
    assert model.read("a.txt").arguments == {"path": sent}
    assert model.read("/outside").arguments == {"path": "/outside"}


def test_a_free_form_tool_gets_plain_text():
    model = Model(Provider(), Tools(("apply_patch",), (), ("sh",), by_shell=("read",)))
    assert model.read("a b").arguments == "cat 'a b'"
    patch = "*** Begin Patch\n*** Add File: a b\n+one\n+\n*** End Patch"
    assert model.write("a b", "one\n").arguments == patch
    assert added_by(patch) == ["a b", "one\n"]


def test_a_command_can_stand_in_for_the_tools_for_files(tmp_path):
    target = Target(name="t", tools=Tools((), (), by_shell=("write", "read")), unnamed=["shell"])
    tools = learnt(request("Go.", tools=[SHELL]), target=target).tools
    assert describe(tools).startswith("write: by a command; read: by a command")
    model, text = Model(Provider(), tools), "it's 100%s $HOME\\n"
    calls = model.write("a 'b'.txt", text), model.read("a 'b'.txt")
    script = "; ".join(call.arguments["command"] for call in calls)
    assert subprocess.check_output(["sh", "-c", script], cwd=tmp_path, text=True) == text
    with pytest.raises(WiringError, match="`by_shell` needs a `shell`"):
        learnt(request("Go.", tools=[tool("other")]), target=target)


@pytest.mark.parametrize(
    ("own_tools", "texts", "tools"),
    [
        ([SHELL], ["{}"], []),
        ([SHELL], ["{}"], [tool("route")]),
        ([SHELL], ["You are an agent.", "{}", "Sum up the talk so far."], [SHELL]),
        ([], ["Give a title to this: {}"], []),
    ],
)
@pytest.mark.parametrize("comes_first", [True, False])
def test_a_side_request_is_told_from_the_tasks(own_tools, texts, tools, comes_first):
    def pair(prompt):
        main = request("You are an agent.", prompt, tools=own_tools, number=1 + comes_first)
        aside = (text.format(prompt) for text in texts)
        return main, request(*aside, tools=tools, number=2 - comes_first)

    main, aside = pair(side.PROMPT)
    habits = learnt(main, aside, output=side.answer_to(main)).habits
    told = [side.is_side(each, habits, other_agents=False) for each in pair("Another prompt.")]
    assert told == [False, True]


def test_a_review_and_a_delegate_are_part_of_the_task():
    main, review = request(side.PROMPT, tools=[SHELL]), request("Check this answer.", number=2)
    habits = learnt(main, review, output=side.answer_to(review)).habits
    assert not side.is_side(review, habits, other_agents=False)
    delegate = request("Look it up.", tools=[tool("read")])
    assert side.is_side(delegate, habits, other_agents=False)
    assert not side.is_side(delegate, habits, other_agents=True)


def test_a_router_with_no_words_of_its_own_is_told_from_a_delegate():
    router, main = request(side.PROMPT, tools=[tool("route")]), request(side.PROMPT, tools=[SHELL])
    assert side.is_side(router, learnt(router, main).habits, other_agents=True)


LABEL = {"required": ["label"], "properties": {"label": {"enum": ["easy"]}}}
SCORE = {"required": ["score"], "properties": {"score": {"type": "INTEGER"}}}
AS_JSON = {"responseMimeType": "application/json"}
SECOND = {"mode": "ANY", "allowedFunctionNames": ["second"]}


@pytest.mark.parametrize(
    ("body", "text", "calls"),
    [
        ({"tool_choice": "auto"}, "Untitled", []),
        ({"tool_choice": {"type": "any"}}, "", ["first"]),
        ({"tool_choice": {"type": "function", "function": {"name": "second"}}}, "", ["second"]),
        ({"response_format": {"type": "json_object"}}, "{}", []),
        ({"toolConfig": {"functionCallingConfig": SECOND}}, "", ["second"]),
        ({"generationConfig": AS_JSON | {"responseSchema": SCORE}}, '{"score": 1}', []),
        (
            {"text": {"format": {"type": "json_schema", "schema": LABEL}}},
            json.dumps({"label": "easy"}),
            [],
        ),
    ],
)
def test_a_side_request_gets_the_kind_of_answer_that_it_demands(body, text, calls):
    answer = side.harmless(request("Go.", tools=[tool("first"), tool("second")], **body))
    assert (answer.text, [call.name for call in answer.calls]) == (text, calls)


@pytest.mark.parametrize(
    ("tools", "more", "message"),
    [
        (Tools((), ("sh", "line"), ()), {}, "its tool to read gave the model no file"),
        (Tools((), (), ("get", "file")), {}, "its shell ran no command"),
        (Tools((), (), ()), {"can": ["chat_completions"]}, "speaks `responses`"),
    ],
)
def test_a_tool_or_a_claim_that_does_not_work_stops_the_run(write, tmp_path, tools, more, message):
    target = replace(load_target(write("idle.py", IDLE)), tools=tools, **more)
    with pytest.raises(NoEvidenceError, match=message):
        check_wiring(target, tmp_path / "logs")


IDLE = """
    import json, urllib.request
    from redproof.fixtures.adapters import *

    class Idle(Adapter):
        def start(self, site): self.url = f"{site.base_url}/responses"
        def kill(self): ...
        def status(self, task): return Status(State.DONE)
        def submit(self, order):
            body = json.dumps({"model": "m", "input": order.prompt}).encode()
            urllib.request.urlopen(self.url, body).close()
            return order.session

    target = Target(name="idle", adapter=Idle)
"""
