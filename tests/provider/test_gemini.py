"""Gemini, as the official client sees it, and the histories that the service refuses."""

import json

import httpx2
import pytest
import requests
from google import genai
from google.genai import errors, types

from redproof.fixtures.provider import Answer, Call, Provider, Usage, encode
from redproof.injectors import wire

TEXT = "one twö 三 four"
WRITE = Call("write", {"path": "笔记.txt", "content": "hello"})
READ = Call("read", {"path": "b"})
MODEL = "gemini-3-pro"


@pytest.fixture(scope="module")
def client():
    """Each request names its provider. Making a client takes longer than a test."""
    with Provider() as unused:
        options = types.HttpOptions(base_url=unused.url)
        with genai.Client(vertexai=False, api_key="k", http_options=options) as made:
            yield made


@pytest.fixture
def config(provider):
    options = {"base_url": provider.url, "retry_options": {"attempts": 1}}
    return {"http_options": options, "automatic_function_calling": {"disable": True}}


@pytest.fixture
def ask(client, config, stream):
    def ask(**more):
        question = {"model": MODEL, "contents": "hi", "config": config | more}
        if stream:
            return list(client.models.generate_content_stream(**question))
        return [client.models.generate_content(**question)]

    return ask


def parts(chunks):
    return [part for chunk in chunks for part in chunk.parts or ()]


def text(chunks, thought=None):
    return "".join(part.text or "" for part in parts(chunks) if part.thought is thought)


def calls(chunks):
    made = (part.function_call for part in parts(chunks) if part.function_call)
    return [(call.name, call.args) for call in made]


def finish(chunks):
    candidates = [each for chunk in chunks for each in chunk.candidates or ()]
    return next((each.finish_reason.value for each in candidates if each.finish_reason), None)


def test_text_reasoning_and_usage(provider, ask, stream):
    provider.reply(TEXT, reasoning="let me think", usage=Usage(7, 3, cached=2, reasoning=1))
    seen = ask(system_instruction="be brief", tools=[{"google_search": {}}])
    assert (text(seen), text(seen, True), finish(seen)) == (TEXT, "let me think", "STOP")
    assert parts(seen)[-1].thought_signature.startswith(b"redproof:")
    assert seen[-1].usage_metadata.model_dump(exclude_none=True) == {
        "prompt_token_count": 7,
        "cached_content_token_count": 2,
        "candidates_token_count": 2,
        "thoughts_token_count": 1,
        "total_token_count": 10,
    }
    [request] = provider.requests
    assert (request.protocol, request.stream, request.model) == ("gemini", stream, MODEL)
    assert (request.text, request.tools) == ("be brief\nhi", ("googleSearch",))


def test_the_client_runs_a_tool_round_by_itself(provider, stream):
    def read(path: str) -> str:
        return path.upper()

    provider.reply("on it", calls=[READ, Call("read", {"path": "c"})], reasoning="hm")
    provider.reply("done")
    provider.reply("again")
    with genai.Client(vertexai=False) as client:  # led here by the environment
        chat = client.chats.create(model=MODEL, config={"tools": [read]})
        for prompt in ("go", "more"):
            last = list(chat.send_message_stream(prompt)) if stream else [chat.send_message(prompt)]
    assert text(last) == "again"
    second = provider.requests[1]
    assert (second.tools, second.results) == (("read",), {"call_1_1_1": "B", "call_1_1_2": "C"})
    assert second.signatures == (Answer(reasoning="hm").signature,)
    said = [(m.role, m.text) for m in provider.requests[2].messages if m.role != "tool"]
    assert said == [("user", "go"), ("assistant", "on it"), ("assistant", "done"), ("user", "more")]


def test_several_candidates(provider, ask):
    provider.reply(TEXT)
    assert [each.index for each in ask(candidate_count=2)[-1].candidates] == [0, 1]


@pytest.mark.parametrize(
    ("fault", "code", "status", "words"),
    [
        (wire.Status(401, "不行"), 401, "UNAUTHENTICATED", "不行"),
        (wire.Status(429, retry_after=1.5), 429, "RESOURCE_EXHAUSTED", "'retryDelay': '1.5s'"),
        (wire.Status(503, retry_after=10), 503, "UNAVAILABLE", "'retryDelay': '10s'"),
        (wire.ContextFull(), 400, "INVALID_ARGUMENT", "exceeds the maximum number of tokens"),
    ],
)
def test_errors(provider, ask, fault, code, status, words):
    provider.reply(faults=[fault])
    with pytest.raises(errors.APIError, match=words) as caught:
        ask()
    assert (caught.value.code, caught.value.status) == (code, status)


@pytest.mark.parametrize(
    ("fault", "said", "reason"),
    [
        (wire.Length(), "one twö", "MAX_TOKENS"),
        (wire.LengthWithoutText(), "", "MAX_TOKENS"),
        (wire.ContentFilter(), "one twö", "SAFETY"),
        (wire.Refusal(), "one twö", "PROHIBITED_CONTENT"),
        (wire.EmptyChoices(), "", None),
        (wire.Slice(size=7), TEXT, "STOP"),
        (wire.Delay(0), TEXT, "STOP"),
    ],
    ids=repr,
)
def test_faults_of_a_text(provider, ask, fault, said, reason):
    provider.reply(TEXT, faults=[fault])
    seen = ask()
    assert (text(seen), finish(seen)) == (said, reason)


@pytest.mark.parametrize(
    ("fault", "last", "reason"),
    [
        (wire.Length(), None, "MAX_TOKENS"),
        (wire.CutArguments(), None, "MALFORMED_FUNCTION_CALL"),
        (wire.InvalidArguments(), None, "MALFORMED_FUNCTION_CALL"),
        (wire.UnknownTool(), ("no_such_tool", WRITE.arguments), "STOP"),
        (wire.MissingArgument("path"), ("write", {"content": "hello"}), "STOP"),
        (
            wire.MistypedArgument("path"),
            ("write", WRITE.arguments | {"path": {"value": WRITE.arguments["path"]}}),
            "STOP",
        ),
        (wire.RepeatedId(), ("write", WRITE.arguments), "STOP"),
        (wire.SignedReasoning(), ("write", WRITE.arguments), "STOP"),
    ],
    ids=repr,
)
def test_faults_of_a_call(provider, ask, fault, last, reason):
    provider.reply(calls=[READ, WRITE], reasoning="hm", faults=[fault])
    seen = ask()
    assert (calls(seen), finish(seen)) == (
        [("read", READ.arguments), *filter(None, [last])],
        reason,
    )


def test_calls_in_the_text(provider, ask):
    provider.reply(calls=[READ], faults=[wire.CallsInText()])
    seen = ask()
    assert (json.loads(text(seen)), calls(seen)) == ([{"tool": "read", "args": READ.arguments}], [])


@pytest.mark.parametrize(
    ("stream", "fault"),  # in a stream, the client cannot read a comment at all
    [(False, wire.Stall()), (True, wire.Stall()), (False, wire.EndlessComments(every=10))],
)
def test_an_answer_that_never_ends_times_out(provider, ask, config, fault):
    provider.reply(TEXT, faults=[fault])
    with pytest.raises(httpx2.TimeoutException):
        ask(http_options=config["http_options"] | {"timeout": 200})


def test_empty_arguments_are_left_out(provider, ask):
    provider.call_tool("now", faults=[wire.EmptyArguments()])
    assert calls(ask()) == [("now", None)]


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (wire.Reset(), httpx2.TransportError),
        (wire.Disconnect(), httpx2.TransportError),
        (wire.LostAnswer(), httpx2.TransportError),
        (wire.InvalidJson(), ValueError),
        (wire.Html(), ValueError),
        (wire.LogLine(), ValueError),
    ],
    ids=repr,
)
def test_a_broken_answer_raises(provider, ask, fault, error):
    provider.reply(TEXT, faults=[fault])
    with pytest.raises(error):
        ask()


@pytest.mark.parametrize("stream", [True])
@pytest.mark.parametrize(
    ("fault", "said", "reason"),
    [
        (wire.EarlyEnd(), "one twö", None),
        (wire.EarlyEnd(at="finish"), TEXT, None),
        (wire.Crlf(), TEXT, "STOP"),
        (wire.NoCharset(), TEXT, "STOP"),
        (wire.ChunkWithoutChoices(), TEXT, "STOP"),
        (wire.ChunkWithoutDelta(), TEXT, "STOP"),
    ],
    ids=repr,
)
def test_faults_of_a_stream(provider, ask, fault, said, reason):
    provider.reply(TEXT, faults=[fault])
    seen = ask()
    assert (text(seen), finish(seen)) == (said, reason)


@pytest.mark.parametrize("stream", [True])
@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        (wire.ErrorEvent(503), errors.ServerError, "UNAVAILABLE"),
        (wire.ErrorBody(503), errors.ServerError, "UNAVAILABLE"),
        (wire.ContextFullEvent(), errors.ClientError, "input token count"),
        (wire.Pings(), errors.UnknownApiResponseError, "keep-alive"),  # it knows no comments
    ],
    ids=repr,
)
def test_an_error_in_a_stream_raises(provider, ask, fault, error, words):
    provider.reply(TEXT, faults=[fault])
    with pytest.raises(error, match=words):
        ask()


@pytest.mark.parametrize(
    "fault", [wire.Interleave(), wire.NoIndex(), wire.CallWithStop()], ids=repr
)
def test_a_fault_that_would_change_nothing_does_not_fire(fault):
    with pytest.raises(ValueError, match="does not apply"):
        encode(Answer(calls=[READ, WRITE]), "gemini", faults=[fault])


def test_lookups(provider, client, config):
    config = {"http_options": config["http_options"]}
    assert [model.name for model in client.models.list(config=config)] == ["models/fake-model"]
    assert client.models.get(model=MODEL, config=config).name == f"models/{MODEL}"
    assert (
        client.models.count_tokens(model=MODEL, contents="x" * 40, config=config).total_tokens == 11
    )
    config["output_dimensionality"] = 8
    embedded = client.models.embed_content(model="e", contents=["a", "b"], config=config)
    assert [len(each.values) for each in embedded.embeddings] == [8, 8]
    one = post(provider, {"content": {"parts": [{"text": "a"}]}}, "e:embedContent")
    assert len(one.json()["embedding"]["values"]) == 3072


def post(provider, body, path=f"{MODEL}:generateContent"):
    return requests.post(f"{provider.url}/v1beta/models/{path}", json=body)


def user(*said):
    return {"role": "user", "parts": list(said)}


def model(*said):
    return {"role": "model", "parts": list(said)}


HI = user({"text": "hi"})
UNSIGNED = {"functionCall": {"name": "t"}}
SIGNED = {"function_call": {"name": "t"}, "thought_signature": "skip_thought_signature_validator"}
RESULT = {"functionResponse": {"name": "t", "response": {"n": 1}}}


@pytest.mark.parametrize(
    ("contents", "refusal"),
    [
        ({"parts": {"text": "hi"}}, None),
        ([HI, model(SIGNED, UNSIGNED), user(RESULT, RESULT)], None),
        ([HI, model(SIGNED), model(UNSIGNED), user(RESULT), user(RESULT)], None),
        ([HI, model(UNSIGNED), user(RESULT), model({"text": "ok"}), HI], None),
        ([HI, model(UNSIGNED), user(RESULT)], "`default_api:t` , position 2"),
        ([HI, model(UNSIGNED), user(RESULT), model(SIGNED), user(RESULT)], "thought_signature"),
        ([HI, model(SIGNED, UNSIGNED), user(RESULT)], "number of function response parts"),
        ([HI, model(SIGNED), HI], "number of function response parts"),
        ([HI, model(SIGNED)], "number of function response parts"),
        ([HI, user(RESULT)], "immediately after a function call turn"),
        ([model(SIGNED), user(RESULT)], "immediately after a user turn"),
        ([HI, model(), HI], "must not be empty"),
        ([HI, HI | {"role": "assistant"}], "valid role"),
        ([], "contents is not specified"),
        ([{"parts": [{"functionCall": 1}]}], "body is not valid"),
    ],
)
def test_history(provider, contents, refusal):
    provider.reply("ok", optional=True)
    answer = post(provider, {"contents": contents})
    assert answer.status_code == (400 if refusal else 200), answer.text
    assert not refusal or refusal in answer.json()["error"]["message"]


def test_an_older_model_takes_a_call_with_no_signature_and_no_id(provider):
    provider.reply("ok")
    image = {"inlineData": {"mimeType": "image/png", "data": ""}}
    body = {"contents": [user(image), model(UNSIGNED), user(RESULT)]}
    assert post(provider, body, "gemini-2.5-pro:generateContent").ok
    [request] = provider.requests
    assert (request.results, request.messages[0].attachments) == ({"t": '{"n": 1}'}, (image,))


def test_too_many_candidates_are_refused(provider):
    assert not post(provider, {"contents": HI, "generationConfig": {"candidateCount": 9}}).ok
    assert "candidate" in provider.requests[0].refusal.lower()


def test_a_stream_that_is_not_asked_for_as_events_is_an_array(provider):
    provider.reply("ok")
    [chunk] = json.loads(post(provider, {"contents": HI}, f"{MODEL}:streamGenerateContent").text)
    assert chunk["candidates"][0]["content"]["parts"] == [{"text": "ok"}]
