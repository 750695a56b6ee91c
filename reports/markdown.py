"""Users' text in Markdown: in code spans and fenced blocks no markup, link or mention works."""

import re

from redproof.reports.wording import printable


def code_span(text: str) -> str:
    text = printable(text).replace("\n", " ")
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def code_block(text: str, language: str) -> str:
    text = printable(text)
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
