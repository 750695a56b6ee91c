"""A client that was made before the fixture does not reach the real service. A fake plays that."""

import asyncio
import http.client
import sys
import types
import urllib.request

import httpx
import openai
import pytest
import requests

from redproof.fixtures.provider import Provider, ScriptError
from redproof.fixtures.provider.bypass import BypassError, BypassGuard

ASK = {"model": "m", "input": "hi"}


@pytest.fixture
def real():
    """Its address is spelt as another program's would be."""
    with Provider() as service:
        service.reply("real", times="always", optional=True)
        yield service


@pytest.fixture
def old_url(real, monkeypatch):
    url = f"{real.url}/v1".replace("127.0.0.1", "localhost")
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    return url


@pytest.fixture
def fake(old_url):
    fake = Provider(strict=False)
    with pytest.MonkeyPatch.context() as patch:
        fake.replace_environment(patch)
        yield fake
    fake.close()


def with_openai(url):
    transport = openai.DefaultHttpxClient(verify=False)
    with openai.OpenAI(base_url=url, max_retries=0, http_client=transport) as client:
        client.responses.create(**ASK)


async def with_async_openai(url):
    transport = openai.DefaultAsyncHttpxClient(verify=False)
    async with openai.AsyncOpenAI(base_url=url, max_retries=0, http_client=transport) as client:
        await client.responses.create(**ASK)


async def with_async_httpx(url):
    async with httpx.AsyncClient(verify=False) as client:
        await client.post(f"{url}/responses", json=ASK)


@pytest.mark.parametrize(
    "send",
    [
        with_openai,
        lambda url: asyncio.run(with_async_openai(url)),
        lambda url: httpx.post(f"{url}/responses", json=ASK, verify=False),
        lambda url: asyncio.run(with_async_httpx(url)),
        lambda url: requests.get(f"{url}/models"),
        lambda url: urllib.request.urlopen(f"{url}/models").close(),
    ],
)
def test_the_old_url_is_stopped_though_the_error_is_swallowed(real, old_url, fake, send):
    with pytest.raises((BypassError, openai.APIConnectionError, OSError)):
        send(old_url)
    assert real.requests == []
    with pytest.raises(ScriptError, match="made at import time"):
        fake.verify()

    fake.allow("LocalHost")
    send(old_url)
    assert len(real.requests) == 1


def test_a_fake_may_forward_to_the_old_url(real, old_url, fake):
    fake.forward(old_url)
    assert requests.post(f"{fake.url}/v1/responses", json=ASK).ok
    assert len(real.requests) == 1
    fake.verify()


def test_a_second_fake_does_not_stop_the_first(provider, fake):
    assert requests.get(f"{provider.url}/v1/models").ok


def stops(line, *tunnel, host="localhost", earlier=()):
    """`putrequest` only starts a request in memory, so nothing is sent either way."""
    stopped, connection = [], http.client.HTTPConnection(host)
    if tunnel:
        connection.set_tunnel(*tunnel)
    with pytest.MonkeyPatch.context() as patch:
        BypassGuard(earlier, set(), stopped).install(patch)
        try:
            connection.putrequest("POST", line)
        except BypassError:
            return len(stopped) == 1
    return False


def test_which_requests_are_for_a_real_service():
    assert stops("/v1/files", host="api.openai.com")
    assert stops("/v1/files", "api.anthropic.com", 443)
    assert stops("http://api.openai.com/v1/files")
    assert stops("/openai/deployments/d/chat/completions?api-version=1", host="azure.example")
    assert stops("/llm/models", host="corp.example", earlier=["https://CORP.example/llm/"])
    assert not stops("/llms", host="corp.example", earlier=["https://corp.example/llm", "//[bad"])
    assert not stops("/orders", host="shop.example")
    for own in ("localhost", "app.localhost", "127.0.0.1", "[::1]", "0.0.0.0"):
        assert not stops("/v1/chat/completions", host=own)


def test_aiohttp_is_guarded_once_it_is_loaded(monkeypatch):
    class ClientSession:
        def _build_url(self, url):
            return f"https://api.openai.com{url}"

        def _request(self, method, str_or_url, **options):
            raise AssertionError("it was sent")

    monkeypatch.setitem(sys.modules, "aiohttp", types.SimpleNamespace(ClientSession=ClientSession))
    BypassGuard([], set(), []).install(monkeypatch)
    with pytest.raises(BypassError):
        ClientSession()._request("POST", "/v1/responses", json=ASK)
