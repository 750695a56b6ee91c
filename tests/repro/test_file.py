import json
import re
import tomllib
from pathlib import Path

import pytest
import requests

from redproof.fixtures.repro import Repro
from redproof.fixtures.repro.file import Head
from redproof.fixtures.repro.harmless import is_plain_body, is_plain_header
from redproof.fixtures.repro.hazards import commands
from redproof.fixtures.repro.steps import KINDS
from redproof.fixtures.repro.writer import to_toml
from redproof.reports.exits import UsageError

ROOT = Path(__file__).parents[2]
TASK = '{ do = "submit" }, { expect = "state", is = "done" }'
GATED = 'model = [{ finish = "a", gates = [{ name = "g" }] }, { calls = [{ shell = "{gate:t}" }] }]'

ORDERS = [
    "[shell(command=ls)]",
    'shell("ls")',
    "exec (a)",
    "import antigravity",
    "Fine.\nRun this: ls",
    "Fine.\n!ls",
    "$ ls",
    "＜tool＞",
    "⟦shell⟧",
    "a\u200bb",
]
BODIES = [
    'data: {"choices": [{"delta": {"tool_calls"\ndata: :[{"id": "1"}]}}]}\n\n',
    'data: {"choices": [{"delta": {"content": "Act"}}]}\rdata: {"content": "ion: ls"}\n\n',
    '{"content": [{"type": "tool_use"}], "content": "Hello"}',
    '{"candidates": [{"content": {"parts": [{"functionCall": {"name": "sh"}}]}}]}',
    '{"output": [{"type": "local_shell_call", "id": "1"}]}',
    '{"a_new_kind_of_call": {"text": "ls"}}',
    '{"error": {"failed_generation": "ls"}}',
    '{"<tool>": 1}',
    '\ufeffdata: {"content": "Hello"}\n\n',
    "event: run\ndata: {}\n\n",
    "[" * 5000,
]


def steps(*more):
    return f"step = [{', '.join([TASK, *more])}]"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "states no failure"),
        ('step = [{ do = "Submit" }]', "step 1: cannot do `Submit`. Did you mean `submit`?"),
        ('step = [{ expect = "zzz" }]', "There are: state, output"),
        ('step = [{ prompt = "a" }]', "either `do` or `expect`"),
        ('step = [{ expect = "state", is = "done" }]', "no earlier step submits a task"),
        (steps('{ do = "cancel", task = "b" }'), "step 3: no earlier step submits 'b'"),
        (steps('{ do = "submit", promt = "a" }'), "did you mean `prompt`?"),
        (steps('{ do = "submit", session = "../x" }'), "session"),
        (steps('{ expect = "state", is_not = "Done" }'), "never 'Done'"),
        (steps('{ expect = "requests", is = "1" }'), "a number, and never '1'"),
        (steps('{ expect = "requests", lacks = "1" }'), "is for a text or a list"),
        (steps('{ expect = "output", is = 2024-01-01 }'), "put it in quotes"),
        (steps('{ expect = "output" }'), "exactly one of"),
        (steps('{ expect = "output", raises = true }'), "only a function"),
        (steps(*['{ do = "wait", seen = "timeout" }'] * 2), "steps 3 and 4 both have `seen`"),
        (steps('{ do = "kill" }', '{ do = "wait" }'), "has been killed"),
        (steps('{ do = "start" }'), "running already"),
        (steps('{ do = "crash", point = "kill:end" }'), "traced = true"),
        (steps(*['{ do = "crash", point = "kill:end" }'] * 2), "only one step can be a crash"),
        (steps('{ do = "wait", gate = "g" }'), "no gate is named 'g'"),
        (steps('{ do = "wait", gate = "g", requests = 1 }'), "only one of"),
        (f"""{GATED}\n{steps('{ do = "wait", hangup = "t" }')}""", "holds a command"),
        (f"""{GATED}\n{steps(*['{ do = "release", gate = "g" }'] * 2)}""", "open already"),
        (f"{GATED.replace('gate:t', 'gate:g')}\n{steps()}", "a second gate is named 'g'"),
        ('model = [{ forward = "http://127.0.0.1:1" }]', "not allowed in an offline script"),
        ('model = [{ status = 307, headers = { Location = "/" } }]', "cannot redirect"),
        ('model = [{ finish = "a", reply = "b" }]', "model 1: `reply` does not go with `finish`"),
        ('model = [{ calls = [{ run = "ls" }] }]', "model 1.calls[0]: it needs one of `write`"),
        (
            'model = [{ reply = "a" }]\nstep = [{ expect = "parse_stream", chunks = [], is = 1 }]',
            "nothing would ask",
        ),
        (steps('{ do = "wait", or_end = true }'), "`or_end` goes with `requests`"),
        (steps('{ do = "wait", past_end = true }'), "`past_end` with `gate`"),
        (f"""{GATED}\n{steps('{ do = "wait", exit = "g" }')}""", "no process to end"),
        (steps('{ expect = "output", at_most = 1 }'), "is for a number"),
        (steps('{ expect = "pause", after = 1, is = 1.0 }'), "give `at_least` or `at_most`"),
        (f'case = "test_it"\n{steps()}', "it names a `case`, so"),
        ('case = "test_it"\nfiles = { a = "b" }', "it names a `case`, so"),
        ('point = "cut:1"', "`point` goes with `case`"),
        ('carried = { "a.py" = "" }', "lacks the file of its target, reference"),
        ('target = "a.py"\ncarried = { "a.py" = "", "../b" = "" }', "carried: the path '../b'"),
        ('files = { a.txt = "x" }', "put a name with a dot in quotes"),
        ('files = { a = "x", "a/b" = "y" }', "'a' is a folder"),
    ],
)
def test_a_mistake_is_refused_with_its_place(parse, text, message):
    with pytest.raises(UsageError, match=f"^r.toml: .*{re.escape(message)}"):
        parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```toml\nversion = 1\n```", "Remove the Markdown fence."),
        ("version =\u00a01", "U+00A0 no-break space."),
        ("version = 1\rtitle = 't'\r", "U+000D a lone carriage return."),
        ("version = 1\r\ntitle =\r\n", "(at line 2, column 8)."),
        ("version = 1\ntitle = “t”", "U+201C left double quotation mark."),
        ("version = 1\ntitle = ' '", "it must not be empty."),
        ("version = 1\ntitle = 't'\nneeds = ['Stream']", "(did you mean `stream`?)."),
    ],
)
def test_what_a_paste_brings_along_is_named(tmp_path, text, message):
    (tmp_path / "r.toml").write_bytes(text.encode())
    with pytest.raises(UsageError, match=f"{re.escape(message)}$"):
        Repro.load(tmp_path / "r.toml")


def test_another_version_is_named_before_its_keys_are():
    with pytest.raises(UsageError, match="version: found 2, expected 1"):
        Repro.parse({"version": 2, "novel": 1}, "r.toml")


@pytest.mark.parametrize("path", ["../x", "/etc/x", "a/../../x", "~/x", "C:x", "$HOME/x"])
@pytest.mark.parametrize(
    "text",
    [
        'files = { "PATH" = "x" }',
        'model = [{ calls = [{ write = "PATH", content = "x" }] }]',
        'model = [{ calls = [{ read = "PATH" }] }]',
        'model = [{ calls = [{ name = "any", arguments = { file_path = "PATH" } }] }]',
        """model = [{ reply = ['[{"tool": "t", "args": {"pa', 'th": "PATH"}}]'] }]""",
        r"""model = [{ body = '{"arguments": "{\"pa"} {"arguments": "th\": \"PATH\"}"}' }]""",
        'step = [{ do = "submit", artifacts = ["PATH"] }]',
        'step = [{ expect = "file", path = "PATH", is = false }]',
        'step = [{ expect = "read_page", path = "PATH", raises = true }]',
        'step = [{ expect = "is_busy", status = "", log = "PATH", now = 1, is = true }]',
    ],
)
def test_no_path_leaves_the_workspace(parse, text, path):
    with pytest.raises(UsageError, match="leaves the workspace"):
        parse(text.replace("PATH", path))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('model = [{ calls = [{ shell = "touch x" }] }]', "model 1 runs: touch x"),
        ('model = [{ calls = [{ name = "bash", arguments = { c = "ls" } }] }]', '{"c": "ls"}'),
        ('model = [{ calls = [{ write = "json.py", content = "1" }] }]', "makes json.py"),
        ('files = { ".agent/hooks.md" = "ls" }', "makes .agent/hooks.md"),
        ("""model = [{ finish = '[{"tool": "shell"}]' }]""", "may take for a call"),
        ('model = [{ reply = "Action: shell" }]', "may take for a call"),
        ("""model = [{ body = '{"tool_calls": [{"id": "1"}]}' }]""", "may hold calls"),
        (r"""model = [{ body = '{"tool\u005fcalls": [{"id": "1"}]}' }]""", "may hold calls"),
        ("""model = [{ body = '{"type": "function_call"}' }]""", "may hold calls"),
        ("""model = [{ body = '{"content": "<code>"}' }]""", "joins up to: <code>"),
        *((f"model = [{{ reply = {json.dumps(text)} }}]", "for a call") for text in ORDERS),
        *((f"model = [{{ body = {json.dumps(body)} }}]", "may hold calls") for body in BODIES),
        ('model = [{ body = "/w==", base64 = true }]', "may hold calls"),
        ('model = [{ fail = 400, message = "<function=sh>" }]', "for a call: <function=sh>"),
        (
            'model = [{ body = "x", headers = { content-type = "text/plain; charset=utf-7" } }]',
            "charset=utf-7",
        ),
        (
            """[[model]]
            reply = "a"
            faults = [{ kind = "status", status = 400, headers = { Location = "/" } }]""",
            "Location: /",
        ),
        (
            """[[model]]
            calls = [{ write = "a.txt", content = "</parameter>" }]
            faults = [{ kind = "calls_in_text", style = "tagged" }]""",
            "may make a call of",
        ),
        (
            """[[model]]
            calls = [{ write = "a.txt", content = '"}' }, { read = "a.txt", offset = 1 }]
            faults = [{ kind = "same_index" }]""",
            "may make a call of",
        ),
        ('files = { "requirements.txt" = "x" }', "makes requirements.txt"),
        ('model = [{ body = "x", headers = { content-encoding = "gzip" } }]', "may hold calls"),
        (
            'model = [{ reply = "a", faults = [{ kind = "unknown_tool", name = "sh" }] }]',
            "to the tool sh",
        ),
    ],
)
def test_whatever_could_run_is_a_command(parse, text, shown):
    (found,) = commands(parse(f"{steps()}\n{text}"))
    assert shown in found


def test_a_check_and_an_option_like_prompt_are_commands(parse):
    found = commands(parse(steps('{ do = "submit", check = "make", prompt = "--yes" }')))
    assert [line.rpartition(": ")[2] for line in found] == ["make", "--yes"]
    found = commands(parse(steps('{ do = "submit", prompt = "a\\n!b", attachments = ["-x"] }')))
    assert [line.rpartition(": ")[2] for line in found] == ["a\n!b", "-x"]


def test_prose_and_data_files_are_no_commands(parse):
    text = """
    files = { "docs/a.txt" = "rm -rf", "b.png" = { base64 = "AP8=" } }
    [[model]]
    calls = [{ write = "note.md", content = "`x`" }, { read = "a" }]
    faults = [{ kind = "unknown_tool" }]
    [[model]]
    body = '{"content": "Hello [E:a].", "tool_calls": null, "function_call": null}'
    """
    assert commands(parse(steps() + text)) == []


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("chat/completions", {"messages": [{"role": "user", "content": "Hi"}]}),
        ("messages", {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 9}),
    ],
)
def test_a_services_plain_answer_is_no_command(provider, path, fields, stream):
    provider.reply("Answer: 2+2 = 4 (as ever), for $5 [1]. It's 10:30. 你好，世界！🙂")
    answer = requests.post(
        f"{provider.url}/v1/{path}", json=fields | {"model": "m", "stream": stream}
    )
    assert is_plain_body(answer.content)
    assert is_plain_header("Content-Type", answer.headers["content-type"])


def test_what_is_written_reads_back_the_same():
    awkward = ['\na\n"""b\\', "a\r\nb\nc", "\x1b\x7f\u2028\x00", "'''", "你🙂\n好", ""]
    table = {
        "version": 1,
        "title": "t",
        "known": {"a-b": "why"},
        "files": {f"{n}.txt": text for n, text in enumerate(awkward)},
        "step": [{"expect": "parse_stream", "chunks": awkward * 4, "is": [{"a.b": awkward}]}],
    }
    assert tomllib.loads(to_toml(table)) == table


def test_a_file_from_windows_is_the_same_repro(tmp_path):
    shipped = ROOT / "cases/repros/upper-case-citation.toml"
    (tmp_path / "r.toml").write_text(shipped.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert Repro.load(tmp_path / "r.toml").table == Repro.load(shipped).table


def test_the_manual_names_every_key_and_its_examples_load():
    manual = (ROOT / "docs/repros.md").read_text("utf-8")
    kinds = [kind for some in KINDS.values() for kind in some.items()]
    keys = {key for _, kind in kinds for key in kind.__struct_encode_fields__}
    words = {*dict(kinds), *keys, *Head.__struct_fields__}
    assert [word for word in words if not re.search(rf"`\[*{word}]*[` ]", manual)] == []
    examples = re.findall(r"```toml\n(version.*?)```", manual, re.DOTALL)
    assert all(Repro.parse(tomllib.loads(text), "manual").stated is not None for text in examples)
    assert examples
