"""What the services do beside answering a model's request in its plainest form."""

import email.utils
import gzip
import json
import math
import time
import zlib

import anthropic
import openai
import pytest

from redproof.fixtures.provider import Call, Match, Provider, ScriptError
from redproof.fixtures.provider import request as request_module

try:
    from compression import zstd
except ImportError:  # before Python 3.14
    from backports import zstd

USER = {"role": "user", "content": "hi"}
BODY = json.dumps({"model": "m", "input": "你好"}).encode()


@pytest.mark.parametrize(
    ("coding", "compress"),
    [
        ("gzip", gzip.compress),
        ("GZIP", gzip.compress),
        ("deflate", zlib.compress),
        ("zstd", zstd.compress),
        ("zstd, gzip", lambda data: gzip.compress(zstd.compress(data))),
        ("identity", bytes),
    ],
)
def test_a_compressed_request_is_read(provider, send, coding, compress):
    provider.reply(when="你好")
    body = compress(BODY)
    send(provider.url, "responses", body=body, headers={"content-encoding": coding})
    assert (provider.requests[0].body, provider.requests[0].content) == (body, BODY)


@pytest.mark.parametrize(
    ("body", "why"),
    [(BODY, "coding that its header names"), (gzip.compress(BODY), "unpacks to")],
    ids=["not packed", "too large"],
)
def test_a_body_that_cannot_be_unpacked_is_refused(provider, send, monkeypatch, body, why):
    monkeypatch.setattr(request_module, "MAX_BODY", len(BODY) - 1)
    answer = send(provider.url, "responses", body=body, headers={"content-encoding": "gzip"})
    assert answer.status == 400
    assert why in provider.requests[0].refusal


def test_on_azure_the_path_names_the_model(provider, send):
    provider.reply(when=Match(model="my model"))
    path = "/openai/deployments/my%20model/chat/completions?api-version=2024-10-21"
    assert send(provider.url, path=path, model=None).status == 200
    assert send(provider.url, model=None).status == 400
    assert "'model'" in provider.requests[1].refusal


def test_n_gives_that_many_choices(provider, send):
    provider.reply("one two", calls=[Call("t", {"a": 1})], times=2)
    with openai.OpenAI() as client:
        whole = client.chat.completions.create(model="m", messages=[USER], n=3)
        with client.chat.completions.stream(model="m", messages=[USER], n=3) as events:
            streamed = events.get_final_completion()
    for choices in (whole.choices, streamed.choices):
        seen = [
            (c.index, c.message.content, c.message.tool_calls[0].function.arguments)
            for c in choices
        ]
        assert seen == [(index, "one two", '{"a": 1}') for index in range(3)]
    assert send(provider.url, n=0).status == 400
    assert "$.n" in provider.requests[2].refusal


@pytest.mark.parametrize(
    ("header", "low", "high"),
    [(3600, 3000, 3600), (-3600, 0, 0), ("soon", None, None), ("1 Jan 99999 0:0:0", None, None)],
)
def test_a_retry_after_date_is_read(provider, send, header, low, high):
    if isinstance(header, int):
        header = email.utils.formatdate(time.time() + header, usegmt=True)
    provider.fail(429, headers={"Retry-After": header}, times=2)
    send(provider.url), send(provider.url)
    wait = provider.requests[0].retry_after
    assert wait is None if low is None else low <= wait <= high
    if low:
        with pytest.raises(ScriptError, match="was told to wait"):
            provider.assert_retry_after_honoured()


def test_a_response_repeats_its_settings(provider, send):
    provider.reply()
    said = json.load(send(provider.url, "responses", temperature=0, instructions="x", top_p=None))
    wanted = {"instructions": "x", "metadata": {}, "temperature": 0, "top_p": 1}
    assert {name: said[name] for name in wanted} == wanted


def test_an_unknown_previous_response_has_the_services_code(provider, send):
    error = json.load(send(provider.url, "responses", previous_response_id="resp_0"))["error"]
    assert error["message"] == provider.requests[0].refusal
    assert (error["code"], error["param"]) == (
        "previous_response_not_found",
        "previous_response_id",
    )


def function(name):
    return {"type": "function", "name": name}


def change(kind, tool):
    return {"role": "system", "content": [{"type": f"tool_{kind}", "tool": tool}]}


@pytest.mark.parametrize(
    ("protocol", "fields"),
    [
        ("chat", {"tools": [{"function": {"name": "a"}}], "functions": [{"name": "b"}]}),
        ("responses", {"tools": [{"type": "namespace", "name": "a", "tools": [function("b")]}]}),
        (
            "responses",
            {
                "input": [
                    {"type": "additional_tools", "role": "developer", "tools": [function("a")]},
                    {"type": "tool_search_output", "tools": [function("b")]},
                ]
            },
        ),
        (
            "messages",
            {
                "tools": [{"name": "a"}, {"name": "gone"}],
                "messages": [
                    USER,
                    change("addition", {"type": "tool_reference", "name": "a"}),
                    change("addition", {"type": "tool_definition", "definition": {"name": "b"}}),
                    change("removal", {"type": "tool_reference", "name": "gone"}),
                ],
            },
        ),
    ],
)
def test_tools_are_seen_wherever_the_request_carries_them(provider, send, protocol, fields):
    provider.reply()
    send(provider.url, protocol, **fields)
    assert provider.requests[0].tools == ("a", "b")


def test_lookups_need_no_step(provider):
    with openai.OpenAI() as client:
        assert [model.id for model in client.models.list()] == ["fake-model"]
        assert client.models.retrieve("org/any").id == "org/any"
        assert client.responses.input_tokens.count(model="m", input="x" * 40).input_tokens == 11
    with anthropic.Anthropic() as client:
        [model] = client.models.list()
        anthropic.types.ModelInfo.model_validate(model.to_dict())
        assert client.messages.count_tokens(model="m", messages=[USER]).input_tokens == 1
    assert "GET /v1/models -> needed no step" in provider.transcript()


def test_embeddings_are_near_as_far_as_the_words_agree(provider):
    provider.fail(429, retry_after=0.001)
    with openai.OpenAI() as client:

        def embed(given, **more):
            answer = client.embeddings.create(model="e", input=given, **more)
            return [each.embedding for each in answer.data]

        cat, cats, tax, blank = embed(["a black cat", "A cat!", "income tax", " "])
        assert math.dist(cat, cats) < math.dist(cat, tax)
        assert (len(blank), math.hypot(*cat)) == (1536, pytest.approx(1))
        assert embed("a black cat", encoding_format="float") == [pytest.approx(cat)]
        assert [len(vector) for vector in embed([1, 2, 3], dimensions=4)] == [4]
        with pytest.raises(openai.BadRequestError, match="input"):
            embed([])
    assert provider.requests[0].status == 429
    assert "$.input" in provider.requests[-1].refusal


def test_a_script_of_nothing_but_bytes_makes_nothing_up(send):
    with Provider(strict=False) as replay:
        replay.raw("{}")
        statuses = [send(replay.url, path="/v1/embeddings", input="x").status for _ in range(2)]
    assert statuses == [200, 400]
