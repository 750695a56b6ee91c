"""The ways to make a repro smaller, from the coarsest to the finest."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from redproof.fixtures.repro.actions import ORDER_NEEDS
from redproof.fixtures.repro.expectations import COMPARISONS
from redproof.fixtures.repro.script import Table

Place = tuple[str | int, ...]
_OPTIONAL = {
    "model": ("reasoning", "usage", "headers", "message", "code", "when", "times"),
    "step": ("session", *ORDER_NEEDS),
}
_TEXTS = ("prompt", "text", "finish", "reply", "content")
SHORT = 40  # a shorter text reads better as it is


@dataclass(frozen=True)
class Reduction:
    """`rebuild` gives the table that has only some of the `parts`."""

    parts: list[Any]
    rebuild: Callable[[list[Any]], Table]


def episodes(table: Table, asked_at: Mapping[int, int]) -> Reduction:
    """A task's steps go with the answers that it took, or later tasks would take those."""
    steps, entries = table["step"], table.get("model", [])
    starts = [n for n, step in enumerate(steps) if step.get("do") in ("submit", "flow")]

    def rebuild(kept: list[int]) -> Table:
        def stays(index: int) -> bool:
            return max((n for n in starts if n <= index), default=-1) in (-1, *kept)

        return table | {
            "step": [step for n, step in enumerate(steps) if stays(n) or "seen" in step],
            "model": [e for n, e in enumerate(entries) if n not in asked_at or stays(asked_at[n])],
        }

    return Reduction(starts, rebuild)


def places(table: Table) -> Iterator[tuple[Callable[[Table, Place], Reduction], Place]]:
    """Each place that can lose something, with the way to reduce it."""
    for number, entry in enumerate(table.get("model", [])):
        yield from ((_items, ("model", number, key)) for key in entry.keys() & {"gates"})
    for section in ("step", "model", "files"):
        if section in table:
            yield _items, (section,)
    for section in ("model", "step"):
        for number, entry in enumerate(table.get(section, [])):
            for key in ("faults", "calls", "edges", "nodes", "known", "chunks"):
                if key in entry:
                    yield _items, (section, number, key)
            yield _keys, (section, number)
    for place in _texts(table, ()):
        yield partial(_pieces, r"[^\n]*\n|[^\n]+"), place
        yield partial(_pieces, r"\S{1,32}\s*|\s+"), place


def _items(table: Table, place: Place) -> Reduction:
    value = _get(table, place)
    if isinstance(value, dict):
        return Reduction(list(value.items()), lambda kept: _put(table, place, dict(kept)))
    return Reduction(value, lambda kept: _without_lost_gates(_put(table, place, kept)))


def _keys(table: Table, place: Place) -> Reduction:
    entry = _get(table, place)
    optional = [key for key in entry if key in _OPTIONAL[str(place[0])]]

    def rebuild(kept: list[str]) -> Any:
        return _put(table, place, {k: entry[k] for k in entry if k in kept or k not in optional})

    return Reduction(optional, rebuild)


def _pieces(pattern: str, table: Table, place: Place) -> Reduction:
    text = _get(table, place)
    parts = re.findall(pattern, text) if len(text) > SHORT else []
    return Reduction(parts, lambda kept: _put(table, place, "".join(kept)))


def _texts(value: Any, place: Place) -> Iterator[Place]:
    if isinstance(value, str) and (place[-1] in _TEXTS or place[:-1] == ("files",)):
        yield place
    elif isinstance(value, dict | list) and {"seen", *COMPARISONS}.isdisjoint(place):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(inner, (*place, key))


def _without_lost_gates(table: Table) -> Table:
    """The steps that waited at a gate, or opened it, go with it."""
    gates = {gate["name"] for entry in table.get("model", []) for gate in entry.get("gates", ())}
    rest = str([table.get("model"), table.get("files")])
    names = (
        (step, step.get("gate") or step.get("hangup") or step.get("exit")) for step in table["step"]
    )
    kept = [step for step, name in names if name in (None, *gates) or f"{{gate:{name}}}" in rest]
    return table | {"step": kept}


def _get(value: Any, place: Place) -> Any:
    for key in place:
        value = value[key]
    return value


def _put(outer: Any, place: Place, value: Any) -> Any:
    key, copy = place[0], outer.copy()
    copy[key] = _put(outer[key], place[1:], value) if place[1:] else value
    if key in ("faults", "gates") and not copy[key]:
        del copy[key]
    return copy
