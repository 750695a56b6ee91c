import base64
import bz2
import gzip
import io
import json
import lzma
import tomllib
import zipfile
import zlib
from pathlib import Path

import pytest

from redproof.fixtures.adapters import Functions, Target
from redproof.fixtures.adapters.load import load_target
from redproof.fixtures.repro import play, player
from redproof.fixtures.repro.privacy import Redactor
from redproof.fixtures.secrets.packed import UnsearchableError, unpacked
from redproof.reports.exits import UsageError

# Each text, with the part that must go. Joined here, so that no scanner takes them for real.
SHAPES = {
    "openai": ("sk-" + "proj-%s", "Zq81hTw0Lk5Vn3Xb7Rc2Md9F"),
    "anthropic": ("sk-" + "ant-api03-%s", "Jd72nQp4Ws8Ey1Ua6Ko3Hi5T"),
    "github": ("gh" + "p_%s", "Bv4Nm7Cx1Za8Sd5Fg2Hj9Kl6Qw3Er0Ty7Ui4"),
    "aws": ("AK" + "IA%s", "Q7RT2WX9ZP4LM6NB"),
    "aws secret": ("aws_secret_access_key = %s", "Pl0Ok9Ij8/Uh7Yg6Tf5Rd4+Es3Wa2Qz1Xs2Cd3Vf"),
    "slack": ("xo" + "xb-%s", "2931847560-8471926350-Tg5Yh6Uj7Ik8"),
    "google": ("AI" + "za%s", "SyD3Fg6Hj9Kl2Zx5Cv8Bn1Mq4We7Rt0Yu3I"),
    "jwt": ("ey" + "JhbGciOiJIUzI1NiJ9.%s", "eyJzdWIiOiI5OTEifQ.Rf5Tg6Yh7Uj8Ik9Ol0"),
    "bearer": ("Authorization: Bearer %s", "n8b7v6c5x4z3l2k1j0h9"),
    "basic": ("Authorization: Basic %s", "bWFyaWE6b3BlbnNlc2FtZQ=="),
    "cookie": ("Cookie: theme=dark; sid=%s", "m1n2b3v4c5x6z7"),
    "url": ("postgres://app:%s@db/main", "Tr0ub4dor-3"),
    "password": ("password: %s", "c0rrect-h0rse"),
    "private key": ("-----BEGIN RSA " + "PRIVATE KEY-----\n%s\n", "MIIEowIBAAKCAQEA7bq3Zx9"),
    "e-mail": ("%s.org", "maria.lopez+work@example"),
    "linux home": ("/home/%s/project", "mlopez"),
    "mac home": ("/Users/%s/project", "marialopez"),
    "windows home": ("C:\\Users\\%s\\project", "Maria Lopez"),
}
PLANTED = "\n".join(f"Here {form % secret}\n" for form, secret in SHAPES.values())


def leaked(*texts):
    return [name for name, (_, secret) in SHAPES.items() if any(secret in text for text in texts)]


def test_planted_secrets_are_in_no_output_and_the_repro_still_fails(repro, careless, tmp_path):
    text = json.dumps(PLANTED)
    Path("mine.toml").write_text(f"""
    version = 1
    title = {text}
    files = {{ "notes.txt" = {text} }}
    [[model]]
    calls = [{{ write = "a.txt", content = {text} }}]
    faults = [{{ kind = "cut_arguments" }}]
    [[step]]
    do = "submit"
    prompt = {text}
    [[step]]
    expect = "file"
    path = "a.txt"
    is = false
    """)
    assert len(leaked(PLANTED)) == len(SHAPES)
    ran = repro("run", "mine.toml", "--target", careless)
    made = repro("new", "--from", "mine.toml", "--target", careless)
    shrunk = repro("shrink", "mine.toml", "--target", careless, "--budget", 1, "--times", 1)
    assert (ran[0], made[0], shrunk[0]) == (1, 0, 0)
    files = [Path(name).read_text() for name in ("repro.toml", "mine.min.toml")]
    assert leaked(ran[1], made[1], shrunk[1], *files) == []
    for kind in ("key or token", "cookie", "e-mail address", "home folder"):
        assert f"Removed from step 1.prompt: {kind}, " in made[1]
    assert "It still fails" in made[1]
    prompt = tomllib.loads(files[0])["step"][0]["prompt"]
    assert len(prompt) == len(PLANTED)
    assert prompt.count("Here ") == len(SHAPES)


def test_a_mistake_in_the_file_does_not_quote_a_secret(repro, write):
    form, secret = SHAPES["github"]
    code, out = repro("run", write(f'step = [{{ do = "{form % secret}" }}]'))
    assert (code, leaked(out), "cannot do" in out) == (2, [], True)


@pytest.mark.parametrize("size", [1, 7])
def test_a_secret_is_found_across_pieces_events_and_base64(size):
    pieces = [PLANTED[at : at + size] for at in range(0, len(PLANTED), size)]
    whole = json.dumps({"content": PLANTED, "after": 1})
    chunks = [whole[at : at + size] for at in range(0, len(whole), size)]
    encoded = base64.b64encode(b"\xff " + PLANTED.encode()).decode()
    table = {
        "files": {"a.bin": {"base64": encoded}},
        "model": [{"reply": pieces}, {"body": chunks}, {"body": encoded, "base64": True}],
    }
    cleaned, _ = Redactor().clean(table)
    said, body, binary = cleaned["model"]
    hidden = [base64.b64decode(cleaned["files"]["a.bin"]["base64"])]
    hidden.append(base64.b64decode(binary["body"][0]))
    answer = json.loads("".join(body["body"]))
    assert leaked("".join(said["reply"]), answer["content"], *map(str, hidden)) == []
    assert list(map(len, body["body"])) == list(map(len, chunks))
    assert answer["after"] == 1


def zipped(text):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", text)
    return file.getvalue()


def as_pdf(text):
    return b"%PDF\nstream\nxx\nstream\r\n" + zlib.compress(text) + b"\nendstream"


def in_two_members(text):
    return gzip.compress(b"First. ") + gzip.compress(text)


def cut_short(text):
    return gzip.compress(text)[:-4]


def nested(text):
    return bz2.compress(zipped(lzma.compress(text)))


@pytest.mark.parametrize("pack", [zipped, gzip.compress, as_pdf, in_two_members, cut_short, nested])
def test_a_compressed_file_that_holds_a_secret_is_refused(pack, monkeypatch):
    def table(text):
        return {"files": {"a": {"base64": base64.b64encode(pack(text * 9)).decode()}}}

    harmless = table(b"Some words. ")
    assert Redactor().clean(harmless) == (harmless, [])
    with pytest.raises(UsageError, match=r"files\.a is compressed, and holds a secret"):
        Redactor().clean(table(b"<w:t>API_KEY=Zq7aB3dE5f</w:t>"))
    monkeypatch.setattr("redproof.fixtures.secrets.packed.MAX_BYTES", 40)
    with pytest.raises(UsageError, match=r"files\.a unpacks to over 40 bytes"):
        Redactor().clean(harmless)


def test_so_is_one_that_is_packed_too_often():
    data = b"Some words."
    for _ in range(8):
        data = gzip.compress(data)
    assert unpacked(data).endswith(b"Some words.")
    with pytest.raises(UnsearchableError, match="packed over 8 times"):
        unpacked(gzip.compress(data))


def test_a_streamed_secret_is_masked_in_its_events():
    words = ["Write to mar", "ia@exam", "ple.org now"]
    events = [f"data: {json.dumps({'content': word})}\n\n" for word in words]
    body = Redactor().clean({"body": events})[0]["body"]
    assert "".join(json.loads(e[6:])["content"] for e in body) == f"Write to {'*' * 17} now"


def test_a_value_is_known_by_its_key_or_from_the_environment(monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "plain-looking-words")
    monkeypatch.setenv("HOME", "/srv/mlopez")
    table = {
        "headers": {"Set-Cookie": "a=b", "x-session": "s", "retry-after": "1"},
        "arguments": {"api_key": "open sesame", "do": "submit"},
        "files": {"maria@example.org": "plain-looking-words in /srv/mlopez/a, not /srv/mlopez2"},
    }
    cleaned, removals = Redactor().clean(table)
    assert cleaned == {
        "headers": {"Set-Cookie": "***", "x-session": "*", "retry-after": "1"},
        "arguments": {"api_key": "*" * 11, "do": "submit"},
        "files": {"*" * 17: f"{'*' * 19} in /srv/******/a, not /srv/mlopez2"},
    }
    assert leaked(str(removals)) == []


def test_the_start_of_a_secret_is_not_printed():
    redactor = Redactor()
    redactor.learn({"prompt": PLANTED})
    assert redactor.text("'maria.lopez+wo…', 'sk-proj-Zq8'") == f"'{'*' * 14}…', '{'*' * 11}'"


def test_ordinary_text_and_json_are_left_alone():
    text = 'The token limit: max_tokens=100000 @once {"token": 12345678, "a": "x\\n@y"} /homework/a'
    assert Redactor().text(text) == text
    assert Redactor().text("+@pytest.fixture 请写josé@a.org") == f"+@pytest.fixture 请写{'*' * 11}"


def test_a_masked_command_is_said_to_be(repro, write):
    steps = '{ do = "submit", check = "PASSWORD=x reboot" }, { expect = "requests", is = 0 }'
    code, out = repro("run", write(f"step = [{steps}]"))
    assert (code, "reboot" in out, "Read those words in the file." in out) == (2, False, True)


def test_a_command_cannot_hide_inside_a_secret():
    assert Redactor().command('echo "password": "a$(rm x)"') == 'echo "password": "*$(** *)"'


@pytest.mark.parametrize("secret", ["correct horse battery staple", "pässwörd-für-alles"])
def test_a_passphrase_is_masked_whole_and_where_a_line_cuts_it(monkeypatch, secret):
    stars = "*" * len(secret.encode())
    cleaned, _ = Redactor().clean({"arguments": {"password": secret}, "prompt": f"Use {secret}."})
    assert cleaned["prompt"] == f"Use {stars}."
    monkeypatch.setenv("DB_PASSWORD", secret)
    assert Redactor().clean({"prompt": f"Use {secret}."})[0] == {"prompt": f"Use {stars}."}
    assert Redactor().text(f"'{secret[:-2]}...'") == f"'{stars[:-2]}...'"


def test_what_a_step_saw_is_not_cut_inside_a_secret(parse):
    said = "word " * 38 + SHAPES["aws secret"][1]
    target = Target(name="f", functions=Functions(parse_text_calls=lambda text: said))
    repro = parse('step = [{ expect = "parse_text_calls", text = "", lacks = "word" }]')
    assert play(repro, target).seen == "word " * 38


def test_a_targets_log_is_not_cut_inside_a_secret(repro, write, careless, monkeypatch):
    def start(adapter, site):
        site.log.write_text(f"{SHAPES['aws secret'][1]} was refused")
        raise RuntimeError("no start")

    target = load_target(careless)
    monkeypatch.setattr(target.adapter, "start", start)
    monkeypatch.setattr("redproof.runners.repro.playing.load_target", lambda name: target)
    monkeypatch.setattr(player, "LOG_BYTES", 40)
    code, out = repro("run", write('step = [{ expect = "requests", is = 0 }]'))
    assert (code, "The target's last output:\n  | was refused\n" in out) == (3, True), out
