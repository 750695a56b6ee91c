"""A key inside an attached file stays out of a recording, and the request still replays."""

import base64
import gzip
import io
import json
import re
import zipfile

import pytest
import requests

from redproof.fixtures.provider import Provider, ScriptError
from redproof.fixtures.provider.script import ScriptStep
from redproof.fixtures.recording import Recording, record, replay
from redproof.fixtures.recording.asked import Asked
from redproof.fixtures.recording.file import Exchange
from redproof.fixtures.secrets import Masker

KEY = "hunter2-of-the-db"


def b64(data):
    return base64.b64encode(data).decode()


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.env"), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def dotenv(key=KEY, note="???>>> 你好"):
    return f"# {note}\nDB_PASSWORD={key}\n{'DEBUG=1 ' * 20}\n".encode()


def data_url(data):
    return f"data:text/plain;base64,{b64(data)}"


WAYS = {
    "data-url": lambda data: {"json": {"file_data": data_url(data)}},
    "anthropic": lambda data: {"json": {"source": {"type": "base64", "data": b64(data)}}},
    "gemini": lambda data: {
        "json": {"inlineData": {"data": base64.urlsafe_b64encode(data).decode()}}
    },
    "wrapped": lambda data: {"json": {"data": base64.encodebytes(data).decode()}},
    "escaped": lambda data: {
        "data": json.dumps({"data": b64(data)}).replace("/", "\\/").replace("=", "\\u003d")
    },
    "nested": lambda data: {"json": {"output": json.dumps({"url": data_url(data)})}},
    "upload": lambda data: {"files": {"file": ("a", data)}, "data": {"purpose": "batch"}},
    "url-in-upload": lambda data: {"files": {"file": ("a", f"See {data_url(data)}")}},
    "whole-body": lambda data: {"data": data},
}
PACKINGS = {
    "zip": zipped,
    "gzip": lambda data: gzip.compress(data, mtime=0),
    "binary": lambda data: b"\0\1\2" + data,
    "utf-16": lambda data: data.decode().encode("utf-16"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recording.json"


def record_one(path, sent, answer="ok"):
    with Provider() as service:
        service.raw(answer)
        with record(path, service.url) as recorder:
            requests.post(f"{recorder.url}/files", **sent)
    return Recording.load(path).exchanges[0]


def replays(path, sent):
    with replay(path) as fake:
        fake.strict = False
        return requests.post(f"{fake.url}/files", **sent).ok


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_text_file_is_stored_as_text_without_its_key(path, way):
    stored = record_one(path, way(dotenv()), f"It is {KEY}.").request.body

    assert f"DB_PASSWORD={'*' * len(KEY)}" in stored
    assert KEY not in path.read_text()
    assert not re.search(r"[\w+/-]{40}", stored)
    assert replays(path, way(dotenv("dummy")))
    assert not replays(path, way(dotenv(note="another file")))


@pytest.mark.parametrize("way", ["data-url", "gemini", "upload", "whole-body"])
@pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)
def test_any_other_file_is_stored_as_its_digest(path, way, pack):
    sent = WAYS[way](pack(dotenv()))
    stored = record_one(path, sent).request.body

    assert re.search(rf"\({len(pack(dotenv()))} bytes, sha256 \w{{64}}\)", stored)
    assert not re.search(r"hunter|\\x|[\w+/-]{65}", stored)
    assert replays(path, sent)
    assert not replays(path, WAYS[way](pack(dotenv(note="another file"))))


def test_a_key_from_a_compressed_file_is_masked_in_the_answer(path):
    exchange = record_one(path, WAYS["upload"](zipped(dotenv())), f"I found {KEY} there.")
    assert exchange.response.body == f"I found {'*' * len(KEY)} there."


@pytest.mark.parametrize(
    ("sent", "answer"),
    [
        ({}, zipped(dotenv())),
        ({}, json.dumps({"content": base64.encodebytes(zipped(dotenv())).decode()})),
        ({"json": {"bytes": b64(zipped(dotenv()))}}, "ok"),
    ],
    ids=["download", "base64-in-the-answer", "unknown-field"],
)
def test_a_compressed_key_that_would_be_stored_refuses_the_recording(path, sent, answer):
    with pytest.raises(ScriptError, match="compressed file with a secret"):
        record_one(path, sent, answer)
    assert not path.exists()


def test_so_does_a_file_that_is_too_large_to_search(path, monkeypatch):
    monkeypatch.setattr("redproof.fixtures.secrets.packed.MAX_BYTES", 40)
    with pytest.raises(ScriptError, match="unpacks to over 40 bytes"):
        record_one(path, {"json": {}}, gzip.compress(b" " * 41 + dotenv()))
    assert not path.exists()


def test_a_field_with_more_than_base64_is_left_alone(path):
    sent = {"json": {"data": "Just some words, and enough of them."}}
    assert json.loads(record_one(path, sent).request.body) == sent["json"]


def test_a_known_key_is_not_exposed_by_decoding(path, monkeypatch):
    monkeypatch.setenv("BASIC_TOKEN", token := b64(b"me and my long passphrase"))
    assert "passphrase" not in record_one(path, {"json": {"data": token}}).request.body


def test_a_recording_that_holds_the_base64_itself_replays(path):
    sent = WAYS["data-url"](dotenv())
    asked = Asked("POST", "/files", "", json.dumps(sent["json"]))
    Recording((Exchange(asked, ScriptStep(body="ok")),)).save(path)
    assert replays(path, sent)


@pytest.mark.parametrize("shift", range(3))
@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
@pytest.mark.parametrize("start", [b"", b"\0\1"], ids=["text", "binary"])
def test_base64_anywhere_else_is_masked_in_place(shift, encode, start):
    data = start + b"#" * (40 + shift) + b"\n" + dotenv(note="")
    masked = Masker().mask(b"Output: " + encode(data)).removeprefix(b"Output: ")

    left = base64.b64decode(masked.replace(b"*", b"A"))
    first = data.index(KEY.encode())
    assert left[first : first + len(KEY)] == bytes(len(KEY))
    assert left[: first - 1] == data[: first - 1]
    assert left[first + len(KEY) + 1 :] == data[first + len(KEY) + 1 :]
