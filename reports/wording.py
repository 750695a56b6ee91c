"""How every report counts, lists, shortens and spells out what users and targets wrote."""

import re
from collections.abc import Sequence

# Controls but for tab and newline, and whatever else XML or UTF-8 cannot carry.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str]) -> str:
    more = f" and {count(len(names) - 3, 'other')}" if len(names) > 3 else ""
    return ", ".join(names[:3]) + more


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def encodable(text: str) -> str:
    """A target's words, or a file's name, may hold half a character."""
    return text.encode(errors="backslashreplace").decode()


def printable(text: str) -> str:
    """Spell out what would drive a terminal or break XML. Lines and tabs stay."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_line(text: str) -> str:
    """As one line, in which nothing is hidden and nothing is an order to a CI runner."""
    spelled = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    spelled = spelled.replace("##[", r"##\x5b")
    return spelled.replace("::", r":\x3a", 1) if spelled.lstrip().startswith("::") else spelled
