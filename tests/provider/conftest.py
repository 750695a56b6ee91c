"""The official SDKs behind one face, so that a test runs on every protocol."""

import http.client
import json
from dataclasses import dataclass, field

import anthropic
import openai
import pytest

PROMPT = [{"role": "user", "content": "hi"}]
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}


@dataclass
class Seen:
    """What a client made of an answer. `finish` is None if the answer never said."""

    text: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)
    finish: str | None = None
    usage: tuple | None = None


class Sdk:
    def __init__(self, protocol, stream, **options):
        self.protocol, self.stream = protocol, stream
        self.module = anthropic if protocol == "messages" else openai
        maker = anthropic.Anthropic if protocol == "messages" else openai.OpenAI
        # Loading the certificates would take longer than the test.
        transport = self.module.DefaultHttpxClient(verify=False)
        self.client = maker(http_client=transport, **{"max_retries": 0, "timeout": 30, **options})
        self.seen = Seen()

    def ask(self, prompt="hi", **options):
        self.seen = Seen()
        history = [{"role": "user", "content": prompt}]
        getattr(self, f"_{self.protocol}")(self.seen, history, self.client.with_options(**options))
        return self.seen

    def _chat(self, seen, history, client):
        extra = {"stream": True, "stream_options": {"include_usage": True}} if self.stream else {}
        answer = client.chat.completions.create(model="m", messages=history, **extra)
        for chunk in answer if self.stream else [answer]:
            if chunk.usage:
                seen.usage = (chunk.usage.prompt_tokens, chunk.usage.completion_tokens)
            for choice in chunk.choices:
                delta = choice.delta if self.stream else choice.message
                seen.text += delta.content or ""
                seen.reasoning += getattr(delta, "reasoning_content", "")
                seen.finish = choice.finish_reason
                for call in delta.tool_calls or ():
                    if call.function.name:
                        seen.calls.append([call.id, call.function.name, ""])
                    seen.calls[call.index if self.stream else -1][2] += call.function.arguments

    def _responses(self, seen, history, client):
        answer = client.responses.create(model="m", input=history, stream=self.stream)
        if not self.stream:
            seen.text = answer.output_text
            for item in answer.output:
                if item.type == "function_call":
                    seen.calls.append([item.call_id, item.name, item.arguments])
                elif item.type == "reasoning":
                    seen.reasoning = item.summary[0].text
            return self._close_response(seen, answer)
        calls = {}
        for event in answer:
            if event.type == "response.output_text.delta":
                seen.text += event.delta
            elif event.type == "response.reasoning_summary_text.delta":
                seen.reasoning += event.delta
            elif event.type == "response.output_item.added" and event.item.type == "function_call":
                calls[event.item.id] = [event.item.call_id, event.item.name, ""]
                seen.calls.append(calls[event.item.id])
            elif event.type == "response.function_call_arguments.delta":
                calls[event.item_id][2] += event.delta
            elif event.type in ("response.completed", "response.incomplete"):
                self._close_response(seen, event.response)
        return None

    def _close_response(self, seen, response):
        seen.finish = response.status
        seen.usage = (response.usage.input_tokens, response.usage.output_tokens)

    def _messages(self, seen, history, client):
        answer = client.messages.create(
            model="m", max_tokens=9, messages=history, stream=self.stream
        )
        if not self.stream:
            for block in answer.content:
                seen.text += getattr(block, "text", "")
                seen.reasoning += getattr(block, "thinking", "")
                if block.type == "tool_use":
                    parsed = not isinstance(block.input, str)
                    raw = json.dumps(block.input, ensure_ascii=False) if parsed else block.input
                    seen.calls.append([block.id, block.name, raw])
            seen.finish = answer.stop_reason
            seen.usage = (answer.usage.input_tokens, answer.usage.output_tokens)
            return
        calls = {}
        for event in answer:
            if event.type == "content_block_start" and event.content_block.type == "tool_use":
                calls[event.index] = [event.content_block.id, event.content_block.name, ""]
                seen.calls.append(calls[event.index])
            elif event.type == "content_block_delta":
                seen.text += getattr(event.delta, "text", "")
                seen.reasoning += getattr(event.delta, "thinking", "")
                if event.delta.type == "input_json_delta":
                    calls[event.index][2] += event.delta.partial_json
            elif event.type == "message_delta":
                seen.finish = event.delta.stop_reason
                seen.usage = (event.usage.input_tokens, event.usage.output_tokens)


@pytest.fixture(params=PATHS)
def protocol(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture
def make_sdk():
    made = []

    def make(protocol, stream, **options):
        made.append(Sdk(protocol, stream, **options))
        return made[-1]

    yield make
    for sdk in made:
        sdk.client.close()


@pytest.fixture
def sdk(provider, make_sdk, protocol, stream):
    return make_sdk(protocol, stream)


@pytest.fixture
def streaming_sdk(provider, make_sdk, protocol):
    return make_sdk(protocol, True)


@pytest.fixture
def send():
    """Send a model request with http.client, and return the response unread."""
    opened = []

    def send(url, protocol="chat", *, path=None, headers=None, body=None, **fields):
        history = "input" if protocol == "responses" else "messages"
        if body is None:
            body = json.dumps({"model": "m", "max_tokens": 9, history: PROMPT, **fields})
        connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)
        opened.append(connection)
        connection.request("POST", path or PATHS[protocol], body, headers or {})
        opened.append(connection.getresponse())
        return opened[-1]

    yield send
    for each in opened:
        each.close()
