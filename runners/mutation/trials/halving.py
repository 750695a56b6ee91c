"""Find what makes a run red, in few runs."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def halves(items: Sequence[T]) -> tuple[list[T], list[T]]:
    middle = len(items) // 2
    return list(items[:middle]), list(items[middle:])


def smallest_red(items: Sequence[T], is_red: Callable[[list[T]], bool]) -> list[list[T]]:
    """Of items that are red together: single ones, and sets of which neither half is red."""
    red = [half for half in halves(items) if is_red(half)] if len(items) > 1 else []
    return [found for half in red for found in smallest_red(half, is_red)] or [list(items)]
