"""A history that the real service would refuse gets its 400. Its nearest valid one does not."""

import json

import pytest

from redproof.fixtures.provider import Answer

USER = {"role": "user", "content": "hi"}


def asks(*ids):
    function = {"name": "t", "arguments": "{}"}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def tool(id):
    return {"role": "tool", "tool_call_id": id, "content": "ok"}


def uses(*ids):
    blocks = [{"type": "tool_use", "id": id, "name": "t", "input": {}} for id in ids]
    return {"role": "assistant", "content": blocks}


def results(*ids):
    text = {"type": "text", "text": "and"}
    blocks = [{"type": "tool_result", "tool_use_id": id} if id else text for id in ids]
    return {"role": "user", "content": blocks}


def call(id):
    return {"type": "function_call", "call_id": id, "name": "t", "arguments": "{}"}


def output(id):
    return {"type": "function_call_output", "call_id": id, "output": "ok"}


def thinks(text, signature):
    block = {"type": "thinking", "thinking": text, "signature": signature}
    return {"role": "assistant", "content": [block, {"type": "text", "text": "so"}]}


def status(word, **more):
    block = {"type": "tool_result", "tool_use_id": "a", "status": word, **more}
    return {"role": "user", "content": [block]}


CUSTOM = {"type": "custom_tool_call", "call_id": "a", "name": "t", "input": "x"}
CUSTOM_OUTPUT = {"type": "custom_tool_call_output", "call_id": "a", "output": "ok"}
THOUGHT = {"type": "reasoning", "id": "rs_9", "summary": []}
OK = {"role": "assistant", "content": "ok"}
SIGNATURE = Answer(reasoning="hm").signature


@pytest.mark.parametrize(
    ("protocol", "history", "refusal"),
    [
        ("chat", [asks("a", "b"), tool("b"), tool("a"), USER], None),
        ("chat", [asks("a"), tool("a"), asks("a"), tool("a")], None),
        ("chat", [{"role": "assistant", "content": ""}, USER], None),
        ("chat", [asks("a")], "These have none: a."),
        ("chat", [asks("a", "b"), tool("a"), USER], "These have none: b."),
        ("chat", [asks("a"), USER, tool("a")], "These have none: a."),
        ("chat", [tool("a")], "messages[1]: a message with role 'tool'"),
        ("chat", [asks("a"), tool("a"), USER, tool("a")], "messages[4]: a message with role"),
        ("chat", [asks()], "messages[1].tool_calls: empty array"),
        ("chat", [{"role": "assistant"}], "messages[1].content: expected a string"),
        ("chat", [{"role": "robot", "content": "x"}], "messages[1].role"),
        ("messages", [uses("a", "b"), results("b", "a", None)], None),
        ("messages", [uses("a"), uses("b"), results("a"), results("b"), USER], None),
        ("messages", [{"role": "assistant", "content": ""}], None),
        ("messages", [uses("a")], "immediately after: a."),
        ("messages", [uses("a", "b"), results("a"), uses("c")], "immediately after: b."),
        ("messages", [uses("a"), results(None, "a")], "immediately after: a."),
        ("messages", [results("a")], "messages.1: unexpected tool_use_id 'a'"),
        ("messages", [uses("a"), results("a", "a")], "unexpected tool_use_id 'a'"),
        ("messages", [uses("a", "a"), results("a")], "ids must be unique"),
        ("messages", [uses("a"), results("a"), uses("a"), results("a")], "ids must be unique"),
        ("messages", [{"role": "assistant", "content": []}, USER], "may have empty content"),
        ("messages", [{"role": "user", "content": [{"type": "text", "text": ""}]}], "non-empty"),
        ("messages", [tool("a")], "messages[1].role"),
        ("messages", [{"role": "user", "content": " \n"}], "non-whitespace"),
        ("messages", [{"role": "system", "output_config": {"effort": "low"}}], None),
        ("messages", [{"role": "system"}], "may have empty content"),
        ("messages", [thinks("hm", SIGNATURE), USER], None),
        ("messages", [thinks("hm", "from-a-real-session"), USER], None),
        ("messages", [thinks("hm", ""), USER], "signature: Field required"),
        ("messages", [thinks("edited", SIGNATURE), USER], "Invalid `signature`"),
        ("messages", [uses("a"), status("running")], "needs the `wait` tool"),
        ("messages", [uses("a"), status("failed", is_error=True)], "cannot be sent together"),
        ("responses", [CUSTOM, CUSTOM_OUTPUT], None),
        ("responses", [CUSTOM, USER], "No tool output found"),
        ("responses", [CUSTOM_OUTPUT], "No tool call found"),
        ("responses", [call("a") | {"async": True}, USER], None),
        ("responses", [CUSTOM | {"async": True}, USER, CUSTOM_OUTPUT], None),
        ("responses", [{"type": "function_call_output", "name": "t", "output": "x"}], None),
        ("responses", [call("a"), call("b"), USER, output("b"), output("a")], None),
        ("responses", [{"type": "reasoning", "id": "rs", "summary": []}], None),
        ("responses", [call("a"), USER], "No tool output found for function call a."),
        ("responses", [output("a")], "No tool call found"),
        ("responses", [{"type": "function_call", "name": "t"}], "call_id"),
    ],
)
def test_history(provider, send, protocol, history, refusal):
    step = provider.reply("ok", optional=True)
    field = "input" if protocol == "responses" else "messages"
    answer = send(provider.url, protocol, **{field: [USER, *history]})
    assert (answer.status, len(step.requests)) == ((400, 0) if refusal else (200, 1))
    if refusal:
        assert refusal in json.load(answer)["error"]["message"]
        assert refusal in provider.requests[0].refusal
        assert refusal in provider.transcript()


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"{}", b'"\xff"', b'{"model": "\\ud800"}', b"[" * 100_000],
    ids=lambda body: repr(body[:12]),
)
def test_a_body_that_is_no_request_is_refused_whatever_the_setting(provider, send, protocol, body):
    provider.check_history = False
    answer = send(provider.url, protocol, body=body)
    assert answer.status == 400
    assert "body is not valid" in json.load(answer)["error"]["message"]
    assert "body is not valid" in provider.requests[0].refusal


@pytest.mark.parametrize(("first", "code"), [("running", 200), ("completed", 400)])
def test_only_a_running_call_takes_another_result(provider, send, first, code):
    provider.reply(optional=True)
    history = [USER, uses("a"), status(first), OK, status("completed")]
    tools = [{"name": "wait", "type": "wait_20261101"}]
    assert send(provider.url, "messages", messages=history, tools=tools).status == code


def test_a_custom_tools_call_and_result_are_logged(provider, send):
    provider.reply(times=2)
    send(provider.url, "responses", input=[CUSTOM, CUSTOM_OUTPUT])
    custom = {"id": "a", "type": "custom", "custom": {"name": "t", "input": "x"}}
    send(provider.url, messages=[{"role": "assistant", "tool_calls": [custom]}, tool("a")])
    seen = [(request.messages[0].calls[0].raw, request.results) for request in provider.requests]
    assert seen == [("x", {"a": "ok"})] * 2


def test_the_history_check_can_be_switched_off(provider, send):
    provider.check_history = False
    provider.reply()
    assert send(provider.url, messages=[asks("a")]).status == 200


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ({}, {"previous_response_id": "resp_1_1", "input": [output("a")]}, 200),
        ({}, {"input": [{"id": "fc_1_1_0"}, output("a")]}, 200),
        ({}, {"conversation": "c", "input": [output("a")]}, 200),
        ({}, {"previous_response_id": "resp_1_1"}, 400),
        ({}, {"previous_response_id": "resp_9"}, 400),
        ({"input": [USER | {"type": "message", "id": "mine"}]}, {"input": [{"id": "mine"}]}, 200),
        ({}, {"input": [{"type": "item_reference", "id": "rs_9"}]}, 404),
        ({"store": False}, {"input": [{"id": "fc_1_1_0"}, output("a")]}, 404),
        ({}, {"store": False, "input": [THOUGHT]}, 404),
        ({}, {"store": False, "input": [THOUGHT | {"encrypted_content": "x"}]}, 200),
        ({"store": False}, {"previous_response_id": "resp_1_1", "input": [output("a")]}, 400),
    ],
)
def test_responses_are_stored(provider, send, first, second, status):
    provider.call_tool("t", id="a")
    provider.reply(optional=True)
    send(provider.url, "responses", **first)
    assert send(provider.url, "responses", **second).status == status
    assert bool(provider.requests[1].refusal) == (status != 200)


def test_the_log_reads_alike_in_every_protocol(provider, send, protocol):
    provider.reply()
    image = {"type": "image", "url": "data:"}
    turn = {"role": "user", "content": [{"type": "text", "text": "look"}, image]}
    tools = [{"type": "function", "name": "t", "function": {"name": "t"}}]
    send(provider.url, protocol, messages=[turn], input=[turn], tools=tools)
    [request] = provider.requests
    [message] = request.messages
    assert (message.role, message.text, message.attachments) == ("user", "look", (image,))
    assert request.tools == ("t",)


def test_a_chat_tool_that_is_no_function_has_no_name(provider, send):
    provider.reply()
    tools = [{"type": "web_search"}, {"type": "custom", "custom": {"name": "t"}}]
    assert send(provider.url, tools=tools).status == 200
    assert provider.requests[0].tools == ("", "t")


def test_a_stored_prompt_needs_no_model(provider, send):
    provider.reply()
    assert send(provider.url, "responses", model=None, prompt={"id": "pmpt_1"}).status == 200
    assert provider.requests[0].model == ""
