"""What a model says, before any protocol gives it a form."""

import json
import re
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

MAX_FRAGMENTS = 256


class Call(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A tool call. Arguments given as a string are sent as they are, valid JSON or not."""

    name: str
    arguments: dict[str, Any] | str = {}
    id: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.arguments, dict | str):
            raise TypeError(f"arguments must be a dict or a string, not {self.arguments!r}")
        self.raw.encode()  # refuse now what could not be sent later

    @property
    def raw(self) -> str:
        if isinstance(self.arguments, str):
            return self.arguments
        return json.dumps(self.arguments, ensure_ascii=False, allow_nan=False)


class Usage(Struct, frozen=True, forbid_unknown_fields=True):
    """Token counts. `cached` is a part of `input`, and `reasoning` a part of `output`."""

    input: int = 10
    output: int = 5
    cached: int = 0
    reasoning: int = 0

    def __post_init__(self) -> None:
        if not (0 <= self.cached <= self.input and 0 <= self.reasoning <= self.output):
            raise ValueError("usage needs 0 <= cached <= input and 0 <= reasoning <= output")


class Answer(Struct, frozen=True):
    """One turn of the model. Text given as a list of strings is streamed in those pieces."""

    text: str | Sequence[str] = ""
    calls: Sequence[Call] = ()
    reasoning: str = ""
    usage: Usage = Usage()
    truncated: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.text, str | list | tuple):
            raise TypeError(f"text must be a string or a list of strings, not {self.text!r}")
        if not all(isinstance(call, Call) for call in self.calls):
            raise TypeError(f"calls must be Call objects, not {self.calls!r}")
        (self.whole_text + self.reasoning).encode()

    @property
    def whole_text(self) -> str:
        return self.text if isinstance(self.text, str) else "".join(self.text)


def text_fragments(text: str | Sequence[str]) -> list[str]:
    """A word at a time, and at least two pieces where possible, so that there is a middle."""
    if not isinstance(text, str):
        return list(text)
    words = re.findall(r"\s*\S+|\s+", text)
    if len(words) == 1:
        return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]
    size = len(words) // MAX_FRAGMENTS + 1
    return ["".join(words[start : start + size]) for start in range(0, len(words), size)]


def argument_fragments(raw: str) -> list[str]:
    """The last piece starts inside the last value, where a lenient parser would repair a cut."""
    split = max(len(raw) - 4, len(raw) // 2)
    size = max(8, split // MAX_FRAGMENTS + 1)
    pieces = [raw[start : min(start + size, split)] for start in range(0, split, size)]
    return [*pieces, raw[split:]] if raw else []
