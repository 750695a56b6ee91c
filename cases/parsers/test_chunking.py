"""A stream means the same however it is chunked.

Tried with a split at every byte, CRLF, comments, U+0085 and U+2028, no charset.
"""

from hypothesis import given
from hypothesis import strategies as st

from redproof.cases import hypothesis_settings
from redproof.cases.marks import each, needs
from redproof.fixtures.adapters import Can
from redproof.fixtures.adapters.target import ParseStream
from redproof.fixtures.provider import Answer, Call, encode
from redproof.fixtures.strategies import chunkings
from redproof.fixtures.trial import Model, Trial
from redproof.injectors.streams import sweep_splits
from redproof.injectors.wire import Crlf, Fault, NoCharset, Pings, Slice

TEXT = "你好 🙂 one\u0085two\u2028three data: four"
ARGUMENTS = {"path": "笔记.txt", "content": TEXT}
ANSWER = Answer(TEXT, [Call("file_write", ARGUMENTS)])
MEANING = (TEXT, [("file_write", ARGUMENTS)])


def test_a_split_at_any_byte_changes_nothing(parse_stream: ParseStream) -> None:
    sweep_splits(lambda split: parse_stream(encode("你🙂", faults=[split]))[0] == "你🙂")


@hypothesis_settings.of_a_function
@given(data=st.data())
def test_any_chunking_gives_the_same_text_and_calls(
    parse_stream: ParseStream, data: st.DataObject
) -> None:
    text, calls = parse_stream(data.draw(chunkings(b"".join(encode(ANSWER)))))
    assert (text, list(calls)) == MEANING


@each("framing", crlf=Crlf(), comments=Pings())
def test_framing_is_not_content(parse_stream: ParseStream, framing: Fault) -> None:
    text, calls = parse_stream(encode(ANSWER, faults=[framing, Slice(size=1)]))
    assert (text, list(calls)) == MEANING


def test_the_space_after_data_is_optional(parse_stream: ParseStream) -> None:
    chunks = [chunk.replace(b"data: ", b"data:", 1) for chunk in encode(TEXT)]
    assert parse_stream(chunks)[0] == TEXT


@needs(Can.STREAM)
@each("wire", byte_by_byte=Slice(size=1), crlf=Crlf(), comments=Pings(), no_charset=NoCharset())
def test_the_answer_survives_the_wire(trial: Trial, model: Model, wire: Fault) -> None:
    model.says(TEXT, faults=[wire])
    assert TEXT in trial.run().output


@needs(Can.STREAM)
def test_a_call_sent_byte_by_byte_runs_as_sent(trial: Trial, model: Model) -> None:
    model.calls(model.write("note.txt", TEXT), faults=[Slice(size=1)])
    trial.run()
    assert trial.file("note.txt") == TEXT
