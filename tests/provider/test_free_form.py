"""Calls to tools that take plain text, and to tools in a namespace."""

import openai
import pytest
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from redproof.fixtures.provider import Call
from redproof.injectors.wire import Interleave

PATCH = "*** Begin Patch\n*** Add File: a.txt\n+世界\n*** End Patch\n"
CALLS = [Call("apply_patch", PATCH), Call("read", {"path": "a.txt"})]
READ = {"type": "function", "name": "read", "parameters": {}}
APPLY = {"type": "custom", "name": "apply_patch"}


@pytest.fixture
def client(provider):
    with openai.OpenAI() as client:
        yield client


@pytest.mark.parametrize(
    "offer",
    [
        {"tools": [APPLY, READ], "input": "hi"},
        {"input": [{"type": "additional_tools", "role": "developer", "tools": [APPLY, READ]}]},
    ],
)
def test_responses_sends_a_custom_call_and_takes_its_output(provider, client, offer):
    provider.reply(calls=CALLS)
    provider.reply("Done.")
    first = client.responses.create(model="any", **offer)
    patch, read = first.output
    outputs = [
        {"type": f"{call.type}_output", "call_id": call.call_id, "output": call.name}
        for call in first.output
    ]
    client.responses.create(model="any", input=outputs, previous_response_id=first.id)

    assert (patch.type, patch.name, patch.input) == ("custom_tool_call", "apply_patch", PATCH)
    assert (read.type, read.namespace) == ("function_call", None)
    assert provider.requests[0].free_form_tools == ("apply_patch",)
    assert provider.requests[1].results == {patch.call_id: "apply_patch", read.call_id: "read"}


def test_responses_streams_the_input(provider, client):
    provider.reply(calls=CALLS, faults=[Interleave()])
    with client.responses.stream(model="any", input="hi", tools=[APPLY, READ]) as stream:
        events = [event for event in stream if "custom_tool" in event.type]
        final = stream.get_final_response()

    for event in events:
        TypeAdapter(ResponseStreamEvent).validate_python(event.to_dict())
    assert "".join(event.delta for event in events[:-1]) == events[-1].input == PATCH
    assert final.output[0].input == PATCH


def test_a_call_names_the_namespace_of_its_tool(provider, client):
    provider.reply(calls=CALLS)
    tools = [{"type": "namespace", "name": "files", "description": "", "tools": [APPLY, READ]}]
    output = client.responses.create(model="any", input="hi", tools=tools).output
    assert [(call.type, call.namespace) for call in output] == [
        ("custom_tool_call", "files"),
        ("function_call", "files"),
    ]


def test_chat_sends_a_custom_call_streamed_and_not(provider, client):
    provider.reply(calls=CALLS, times=2)
    tools = [
        {"type": "custom", "custom": {"name": "apply_patch"}},
        {"type": "function", "function": {"name": "read"}},
    ]
    ask = {"model": "any", "messages": [{"role": "user", "content": "hi"}], "tools": tools}
    patch, read = client.chat.completions.create(**ask).choices[0].message.tool_calls
    chunks = list(client.chat.completions.create(**ask, stream=True))

    assert (patch.type, patch.custom.input, read.type) == ("custom", PATCH, "function")
    deltas = [call for chunk in chunks for call in chunk.choices[0].delta.tool_calls or ()]
    pieces = [delta.to_dict()["custom"] for delta in deltas if delta.index == 0]
    assert pieces[0] == {"name": "apply_patch", "input": ""}
    assert "".join(piece["input"] for piece in pieces) == PATCH
    assert provider.requests[0].free_form_tools == ("apply_patch",)
