"""The model writes its calls into the text, in place of the protocol's own field."""

import json
from html import escape
from typing import Literal, get_args

from msgspec import structs

from redproof.injectors.wire.answer import Answer, Call
from redproof.injectors.wire.fault import AnswerFault
from redproof.injectors.wire.playback import NotApplicableError

Style = Literal["array", "fenced", "prose", "tagged", "unclosed"]
TAG = "｜DSML｜"


class CallsInText(AnswerFault, frozen=True):
    style: Style = "array"

    def __post_init__(self) -> None:
        if self.style not in get_args(Style):
            raise ValueError(f"style is one of {get_args(Style)}, not {self.style!r}")

    def rewrite(self, answer: Answer) -> Answer:
        if not answer.calls:
            raise NotApplicableError("the answer has no tool call")
        items = (f'{{"tool": {_json(call.name)}, "args": {call.raw}}}' for call in answer.calls)
        array = f"[{', '.join(items)}]"
        opened = f"<{TAG}function_calls>\n" + f"</{TAG}invoke>\n".join(map(_invoke, answer.calls))
        written = {
            "array": array,
            "fenced": f"```json\n{array}\n```",
            "prose": f"I will do that now.\n{array}\nThen I will report back.",
            "tagged": f"{opened}</{TAG}invoke>\n</{TAG}function_calls>",
            "unclosed": opened,
        }[self.style]
        text = "\n".join(filter(None, (answer.whole_text, written)))
        return structs.replace(answer, text=text, calls=())


def _invoke(call: Call) -> str:
    """A call's opening tag and its parameters. Values are verbatim, as models write them."""
    lines = [f'<{TAG}invoke name="{escape(call.name)}">']
    if isinstance(call.arguments, str):
        lines.append(call.arguments)
    else:
        for name, value in call.arguments.items():
            string = isinstance(value, str)
            lines.append(
                f'<{TAG}parameter name="{escape(name)}" string="{_json(string)}">'
                f"{value if string else _json(value)}</{TAG}parameter>"
            )
    return "\n".join(lines) + "\n"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
