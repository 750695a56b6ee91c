"""Forwarding, recording, replay and frozen files. Another provider plays the real service."""

import gzip
import hashlib
import json
import re
from contextlib import suppress

import openai
import pytest
import requests

from redproof.fixtures.provider import Call, Provider, Raw, Request, ScriptError
from redproof.fixtures.provider.credentials import HttpMasker
from redproof.fixtures.provider.script import Script
from redproof.fixtures.recording import (
    ChangedError,
    Recorder,
    Recording,
    freeze,
    frozen,
    record,
    replay,
)
from redproof.fixtures.recording.asked import Asked
from redproof.fixtures.recording.vendors import OneVendor
from redproof.injectors import wire
from redproof.reports.exits import UsageError

KEY = "key-of/no+known_shape"


@pytest.fixture
def service():
    with Provider() as service:
        yield service


@pytest.fixture
def tape(tmp_path):
    return tmp_path / "new folder" / "tape.json"


@pytest.fixture
def recorded(service, send, tape):
    service.reply("recorded")
    with record(tape, service.url) as recorder:
        send(recorder.url).read()
    return tape


def chunks(url, **options):
    return list(requests.post(url, stream=True, **options).iter_content(None))


def test_the_effect_happens_and_the_answer_is_lost(provider, service):
    service.raw('{"id": 7}', status=201, times=2)
    provider.forward(service.url, faults=[wire.LostAnswer()])
    provider.forward(service.url)
    order = {"json": {"to": "a"}, "headers": {"idempotency-key": "k"}}
    with pytest.raises(requests.ConnectionError):
        requests.post(f"{provider.url}/deliveries?now=1", **order)
    [effect] = service.requests
    assert (effect.path, effect.query, effect.json) == ("/deliveries", "now=1", {"to": "a"})
    assert effect.headers["idempotency-key"] == "k"
    assert requests.post(f"{provider.url}/deliveries", **order).json() == {"id": 7}


def test_an_https_upstream_is_spoken_to_in_tls(service, send):
    service.strict = False
    fake = Provider()
    fake.forward(service.url.replace("http", "https"))
    assert send(fake.url).status == 400
    with pytest.raises(ScriptError, match="SSL"), fake:
        pass


def test_a_redirect_is_handed_back_and_not_followed(provider, service):
    service.raw(status=302, headers={"location": f"{service.url}/elsewhere"})
    provider.forward(f"{service.url}/api/v1/")
    assert requests.get(f"{provider.url}/v1/a", allow_redirects=False).status_code == 302
    assert [request.path for request in service.requests] == ["/api/v1/a"]


def test_the_sdks_see_a_replay_as_they_saw_the_service(service, make_sdk, tape, protocol, stream):
    service.fail(429, retry_after=0.001)
    service.reply("世界 ok", calls=[Call("t", {"a": 1})], faults=[wire.Slice(5)])
    with record(tape, {protocol: service.url}) as recorder:
        assert not [name for name in recorder.env if "KEY" in name]
        live = make_sdk(protocol, stream, base_url=f"{recorder.url}/v1", api_key=KEY)
        live.ask(max_retries=1)
    assert KEY in str(service.requests[0].headers)
    with replay(tape) as fake:
        again = make_sdk(protocol, stream, base_url=f"{fake.url}/v1", api_key="dummy")
        assert again.ask(max_retries=1) == live.seen
    assert (live.seen.text, len(service.requests)) == ("世界 ok", 2)


@pytest.mark.parametrize("body", [[b"a\xe4", b"\xb8\x96", b"x" * 300_000], [b"\xff", b"\0\xfe"]])
def test_chunk_boundaries_are_kept(service, tape, body):
    service.raw(body)
    with record(tape, service.url) as recorder:
        assert chunks(recorder.url) == body
    with replay(tape) as fake:
        assert chunks(fake.url) == body
    script = Script.parse(Recording.load(tape).script().table(), "repro.toml")
    with Provider() as fake:
        script.add_to(fake)
        assert chunks(fake.url, data="another body") == body


@pytest.mark.parametrize("body", ["abcd", ["ab", "cd"]])
def test_a_broken_answer_is_replayed_broken(service, tape, body):
    service.raw(body, faults=[wire.Disconnect(byte=3)])
    for opened in (record(tape, service.url), replay(tape)):
        with opened as fake, pytest.raises(requests.exceptions.ChunkedEncodingError):
            requests.get(fake.url)
    assert Recording.load(tape).exchanges[0].response.body == "abc"


def test_a_replay_takes_faults(provider, service, make_sdk, tape):
    service.reply("one two")
    with record(tape, service.url) as recorder:
        make_sdk("responses", True, base_url=f"{recorder.url}/v1").ask()
    [step] = Recording.load(tape).add_to(provider)
    step.inject(wire.ErrorEvent(at=5))
    sdk = make_sdk("responses", True)
    with pytest.raises(sdk.module.APIError, match="Overloaded"):
        sdk.ask()
    assert sdk.seen.text == "one"


def test_credentials_are_removed(service, send, tape):
    secrets = [KEY, "cookie-value-1", "query-value-1", "pw", "session-value-2", "granted-value-3"]
    echo = [f"you said {KEY[:7]}", KEY[7:], " cookie-value-1 query-value-1 session-value-2"]
    service.reply(echo, times=2)
    service.raw(
        '{"access_token": "granted-value-3"}',
        headers={"set-cookie": "id=session-value-2; Path=/", "link": "/next?token=query-value-1"},
    )

    def client(url, key):
        fields = {"messages": [{"role": "user", "content": f"my key is {key}"}]}
        headers = {"authorization": f"Bearer {key}", "cookie": "a=b; c=cookie-value-1"}
        return [
            *(send(url, headers=headers, stream=each, **fields).read() for each in (True, False)),
            send(url, path="/login?api_key=query-value-1", body='{"password": "pw"}').read(),
        ]

    with record(tape, service.url) as recorder:
        live = client(recorder.url, KEY)
    text = tape.read_text()
    assert [secret for secret in (*secrets, KEY[:7], KEY[7:]) if secret in text] == []
    with replay(tape) as fake:
        again = client(fake.url, "a-dummy-of-another-length")
    assert list(map(len, again)) == list(map(len, live))
    assert json.loads(again[2]) == {"access_token": "*" * 15}


@pytest.mark.parametrize(
    "text",
    [
        '{"max_tokens": 9, "token": "Hello", "logprob": -1, "properties": {"password": {}}}',
        "a task-list-with-a-rather-long-name for the bearer of bad news, see http://h:80/a@b",
        'this is a test, {"created": 1767225600}',
    ],
)
def test_ordinary_text_is_left_alone(text):
    masker = HttpMasker()
    masker.learn({"authorization": "Bearer test", "x-ratelimit-limit-tokens": "properties"})
    masker.learn({"cookie": "seen=1767225600", "openai-organization": "password"})
    assert masker.mask_text(text) == text


def test_a_replay_sends_nothing_on_and_says_where_a_request_differs(recorded, service, send):
    def run():
        with replay(recorded) as fake:
            assert send(fake.url, model="other").status == 400

    with pytest.raises(
        ScriptError, match=r"""step 1 has .*"model": "m"}' where this has .*other"""
    ):
        run()
    assert len(service.requests) == 1
    with replay(recorded, match_body=False) as fake:
        assert b"recorded" in send(fake.url, model="other").read()


def test_a_recording_saved_by_another_editor_is_the_same(recorded):
    before = Recording.load(recorded)
    text = json.dumps(json.loads(recorded.read_text()), indent=4, sort_keys=True)
    recorded.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert Recording.load(recorded) == before


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ("recorded", "rewritten", ChangedError, "changed since it was recorded"),
        ('"version": 1', '"version": 2', UsageError, "found 2, expected 1"),
        ('"sha256"', '"sha"', UsageError, "unknown key `sha`"),
        ("{", "", UsageError, "not valid JSON"),
    ],
)
def test_a_changed_recording_is_reported(recorded, old, new, error, message):
    recorded.write_text(recorded.read_text().replace(old, new, 1))
    with pytest.raises(error, match=f"tape.json: .*{message}"):
        Recording.load(recorded)


def test_a_recording_cannot_be_made_to_forward(recorded, service):
    table = json.loads(recorded.read_text())
    table["exchanges"][0]["response"] = {"forward": service.url}
    recorded.write_text(json.dumps(table))
    with pytest.raises(ChangedError) as caught:
        Recording.load(recorded)
    table["sha256"] = re.search("exchanges is (.*?),", str(caught.value))[1]
    recorded.write_text(json.dumps(table))
    with pytest.raises(UsageError, match="cannot forward"):
        Recording.load(recorded)


def test_files_that_cannot_be_used(recorded):
    with pytest.raises(UsageError, match="cannot be read"):
        Recording.load(recorded.parent)
    with pytest.raises(UsageError, match="cannot be written"):
        Recording.load(recorded).save(recorded.parent)
    assert [path.name for path in recorded.parent.parent.iterdir()] == ["new folder"]
    with recorded.open("r+b") as file:
        file.truncate((256 << 20) + 1)
    with pytest.raises(UsageError, match="larger than the limit"):
        Recording.load(recorded)
    recorded.unlink()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (None, "Nothing was recorded"),
        ({"faults": [wire.LostAnswer()]}, "ConnectionResetError"),
        ({"headers": {"content-encoding": "gzip"}}, "came compressed"),
    ],
)
def test_a_failed_recording_keeps_the_old_one(recorded, service, send, options, message):
    before = recorded.read_bytes()

    def run():
        with record(recorded, service.url) as recorder:
            if options:
                service.raw(**options)
                assert send(recorder.url).status == 400

    with pytest.raises(ScriptError, match=message):
        run()
    assert recorded.read_bytes() == before


def test_frozen_files(tmp_path):
    path, sums = tmp_path / "笔记 1.txt", tmp_path / "笔记 1.txt.sha256"
    with pytest.raises(UsageError, match="cannot be read"):
        frozen(path)
    path.write_bytes(b"abc")
    with pytest.raises(UsageError, match="is not frozen"):
        frozen(path)
    assert frozen(freeze(path)) == path
    digest = hashlib.sha256(b"abc").hexdigest()
    assert sums.read_text() == f"{digest}  笔记 1.txt\n"
    sums.write_text(f"{digest.upper()}\n", encoding="utf-8-sig", newline="\r\n")
    assert frozen(path) == path
    path.write_bytes(b"abd")
    with pytest.raises(ChangedError, match=f"changed since it was frozen.*and was {digest}"):
        frozen(path)
    sums.write_text(digest[1:])
    with pytest.raises(UsageError, match="64 hex digits"):
        frozen(path)


def ask(url, text, **fields):
    body = {"model": "m", "messages": [{"role": "user", "content": text}], **fields}
    return requests.post(f"{url}/v1/chat/completions", json=body)


@pytest.mark.parametrize(
    ("said", "same", "other"),
    [
        ("What is 2**3?", "What is 2**3?", "What is 2*3?"),
        ("**********", "**********", "***"),
        ("API_KEY=Zq7aB3dE5f\n2**3", "API_KEY=dummy\n2**3", "API_KEY=dummy\n2*3"),
        ("API_KEY=Zq7aB3dE5f\nGo.", "API_KEY=Zq7aB3dE5f\nGo.", "API_KEY=x\nDEBUG=1\nGo."),
        ("**sk-" + "Zq7aB3dE5fG7hJ9Zq7**", "**dummy**", "*dummy*"),
        ("password: 'Zq7 \"é'\nGo.", "password: 'of some more words'\nGo.", "password: ''\nGo."),
        (
            '{"password": 70707, "n": 1}',
            '{"password": 12345, "n": 1}',
            '{"password": 12345, "n": 2}',
        ),
        ('{"token": "ethereum"}', '{"token": "ethereum"}', '{"token": "bitcoin"}'),
        ("It is Zq7 of the shell.", "It is Zq7 of the shell.", "It is not what it was."),
    ],
)
def test_only_a_mask_matches_other_text(service, tape, monkeypatch, said, same, other):
    service.reply("ok")
    with monkeypatch.context() as patch:
        patch.setenv("DB_PASSWORD", "Zq7 of the shell")
        with record(tape, service.url) as recorder:
            ask(recorder.url, said)
    assert not re.search("Zq7|: 70707", tape.read_text())
    with replay(tape) as fake:
        fake.strict = False
        assert [ask(fake.url, text).status_code for text in (other, same)] == [400, 200]


@pytest.mark.parametrize(
    ("value", "told"), [("ethereum", True), ("0xA0b86991c6218b36", True), ("0xFf06b7", False)]
)
def test_an_argument_named_token_comes_back_as_it_was(service, tape, value, told):
    def call(url, password):
        prompt = f"password: {password}\nThe price of {value * told}?"
        messages = [{"role": "user", "content": prompt}]
        with openai.OpenAI(base_url=f"{url}/v1", api_key="k") as client:
            events = client.chat.completions.create(model="m", messages=messages, stream=True)
            calls = (c for e in events for d in e.choices for c in d.delta.tool_calls or ())
            return json.loads("".join(each.function.arguments for each in calls))

    service.call_tool("price", {"token": value})
    with record(tape, service.url) as recorder:
        call(recorder.url, "some words")
    assert "A0b8" not in tape.read_text()
    for match_body in (True, False):
        with replay(tape, match_body=match_body) as fake:
            assert call(fake.url, "some other words") == {"token": value}


def test_a_models_argument_is_masked_if_its_name_or_shape_is_sure(service, tape):
    service.call_tool("t", {"token": "gh" + "p_Zq7aB3dE5fG7hJ9Zq7", "api_key": "Zq7aB3dE5f"})
    with record(tape, service.url) as recorder:
        ask(recorder.url, "Go.")
    assert "Zq7" not in tape.read_text()


def test_a_mismatch_is_explained_without_the_secret(service, tape):
    def run():
        with replay(tape) as fake:
            ask(fake.url, "API_KEY=Zq7aB3dE5g no")

    service.reply("ok")
    with record(tape, service.url) as recorder:
        ask(recorder.url, "API_KEY=Zq7aB3dE5f go")
    with pytest.raises(ScriptError, match=r"KEY=\* go.* where this has .*KEY=\* no"):
        run()


def test_an_upload_matches_by_its_content(service, tape):
    def upload(url, data):
        return requests.post(url, data={"password": "Zq7"}, files={"f": ("a", data)}).status_code

    service.raw("{}")
    with record(tape, service.url) as recorder:
        upload(recorder.url, b"\xff1")
    assert "Zq7" not in tape.read_text()
    with replay(tape) as fake:
        fake.strict = False
        assert [upload(fake.url, data) for data in (b"\xff2", b"\xff1")] == [400, 200]


def test_a_compressed_request_is_masked_and_matched_by_its_content(service, tape):
    def post(url, time):
        body = gzip.compress(b'{"password": "Zq7"}', mtime=time)
        return requests.post(url, body, headers={"content-encoding": "gzip"}).status_code

    service.raw("{}")
    with record(tape, service.url) as recorder:
        post(recorder.url, 1)
    assert Recording.load(tape).exchanges[0].request.body == '{"password": "***"}'
    with replay(tape) as fake:
        assert post(fake.url, 2) == 200


def test_one_upstream_gets_one_vendors_key(service):
    def status(**headers):
        return requests.post(recorder.url, headers=headers).status_code

    service.raw("{}", times=2)
    recorder, theirs = Recorder(service.url), {"anthropic-version": "1"}
    assert status(authorization="Bearer the-gateways") == 200
    assert status(**theirs, **{"x-api-key": "the-gateways"}) == 200
    assert status(**theirs, **{"x-api-key": "another"}) == 400
    with pytest.raises(ScriptError, match="another service's key"), recorder:
        pass


def test_a_vendor_does_not_get_a_key_of_anothers_shape():
    def request(key):
        return Request("POST", "/", "", {"authorization": f"Bearer {key}"}, b"")

    vendor = OneVendor("https://api.openai.com/v1")  # it only reads the name
    vendor.check(request("sk-proj-a"))
    with pytest.raises(ValueError, match="another service's key"):
        vendor.check(request("sk-ant-a"))


def test_masks_that_an_edit_has_moved_are_refused():
    with pytest.raises(ValueError, match="does not fit its asterisks"):
        Asked("POST", "/", "", "* ****", ((0, 4, 0),))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"status": 401}, "got 401"),
        ({"body": ["a", "b"], "cut": True}, "broke off"),
        ({"body": 'data: {"error": {}}\n\n'}, "got an error event"),
    ],
)
def test_a_failure_replaces_only_the_same_failure(recorded, service, send, options, message):
    def run():
        with record(recorded, service.url) as recorder, suppress(requests.RequestException):
            ask(recorder.url, "Hi")

    service.raw(**options, times=3)
    before = recorded.read_bytes()
    with pytest.raises(ScriptError, match=f"(?s)tape.json was kept.*completions {message}"):
        run()
    assert recorded.read_bytes() == before
    recorded.unlink()
    run()
    run()
    assert len(Recording.load(recorded).failures()) == 1


def test_a_failure_that_a_retry_made_good_is_kept_unless_the_run_failed(recorded, service):
    service.fail(429)
    service.reply("ok")
    with Recorder(service.url) as recorder:
        ask(recorder.url, "Hi")
        ask(recorder.url, "Hi")
    with pytest.raises(ScriptError, match="the run that made the requests failed"):
        recorder.save(recorded, failed=True)
    recorded.write_text("not a recording")
    recorder.save(recorded)
    assert len(Recording.load(recorded).exchanges) == 2


def test_a_recording_that_could_not_be_loaded_is_not_written(recorded, monkeypatch):
    recording = Recording.load(recorded)
    monkeypatch.setattr("redproof.fixtures.recording.file.MAX_BYTES", 9)
    with pytest.raises(UsageError, match="would be larger"):
        recording.save(recorded)


def test_a_stream_that_stays_open_is_recorded_and_replayed_open(service, tape, monkeypatch):
    monkeypatch.setattr("redproof.fixtures.recording.service_answer.GRACE", 0)
    events = [b"data: hello\n\n", b"data: the answer\n\n"]
    stream = service.raw(events, headers={"content-type": "text/event-stream"}, cut=True)
    answer, end = stream.hold(1), stream.hold("end")
    service.respond(lambda _: answer.release() or Raw(status=202))

    def session(url, held):
        with requests.get(f"{url}/events", stream=True, timeout=10) as opened:
            heard = opened.iter_content(None)
            assert next(heard) == events[0]
            held.wait()
            assert requests.post(f"{url}/question").status_code == 202
            assert next(heard) == events[1]
            yield

    with record(tape, service.url) as recorder:
        list(session(recorder.url, answer))
        end.wait_for_hangup()
    with Provider() as fake:
        opened, _ = Recording.load(tape).add_to(fake)
        assert opened.planted[0].fault == wire.Stall(at="end")
        for _ in session(fake.url, fake.gate(f"1 at byte {len(events[0])}")):
            assert fake.requests[0].ended is None
    assert Recording.load(tape).failures() == []
