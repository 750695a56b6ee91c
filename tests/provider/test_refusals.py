"""A request that was refused fails the test, unless the test has looked at why."""

import pytest
import requests

from redproof.fixtures.mcp import McpServer
from redproof.fixtures.provider import Provider, ScriptError

USER = {"role": "user", "content": "hi"}
ORPHAN = {"role": "tool", "tool_call_id": "1", "content": "x"}


def ask(fake, *history):
    body = {"model": "m", "messages": history}
    return requests.post(f"{fake.url}/v1/chat/completions", json=body).status_code


@pytest.mark.parametrize(
    "look",
    [
        lambda fake: fake.requests[0].refusal,
        lambda fake: requests.get(f"{fake.url}/_redproof/refusals").json()[0]["refusal"],
    ],
)
def test_a_client_that_hides_a_refusal_fails(provider, look):
    provider.reply("ok")
    provider.reply("spare", optional=True)
    assert [ask(provider, USER, ORPHAN), ask(provider, USER)] == [400, 200]

    provider.transcript()
    assert requests.get(f"{provider.url}/_redproof/requests").json()[0]["refusal"]
    with pytest.raises(ScriptError, match=r"request 1.* was refused: messages\[1\]"):
        provider.verify()
    assert "role 'tool'" in look(provider)


def test_it_fails_with_no_script_too():
    with pytest.raises(ScriptError, match="was refused"), Provider() as fake:
        ask(fake)


def test_a_script_that_asks_for_nothing_lets_it_pass(provider):
    provider.reply("ok", optional=True)
    assert ask(provider, ORPHAN) == 400


def test_a_bad_mcp_call_fails_and_a_question_does_not():
    def post(**message):
        requests.post(server.url, json={"jsonrpc": "2.0", "id": 1, **message})

    with McpServer() as server:
        server.configure(versions=["2025-11-25"])
        requests.get(server.url)
        post(method="server/discover")
        server.verify()
        post(method="tools/call", params={"name": "pay"})
        with pytest.raises(ScriptError, match="was refused: There is no session"):
            server.verify()
        assert all(request.refusal for request in server.requests)
