"""The code objects inside a code object."""

from collections.abc import Iterator
from types import CodeType


def children(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and all code inside it."""
    yield code
    for child in children(code):
        yield from nested(child)
