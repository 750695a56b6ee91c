"""A named mutant from the settings, placed in its file."""

import ast
import hashlib
import os
import re
from typing import Annotated

from msgspec import Meta, Struct

from redproof.reports.mutation.model import NAMED, Mutant, Source
from redproof.runners.guest.sites import sites
from redproof.runners.mutation.mutants.candidate import Candidate
from redproof.runners.mutation.mutants.places import carrier_of, site_of
from redproof.runners.mutation.mutants.tree import Span, Tree
from redproof.runners.mutation.mutants.units import Units, behaviour

Text = Annotated[str, Meta(pattern=r"\S")]


class Named(Struct, frozen=True, forbid_unknown_fields=True):
    file: Text
    find: Text
    replace: str
    tests: Annotated[list[Text], Meta(min_length=1)]
    name: str = ""


def name_of(named: Named) -> str:
    key = "\0".join((named.file, named.find, named.replace))
    return named.name or "named-" + hashlib.sha256(key.encode()).hexdigest()[:6]


def place_named(named: Named, source: Source, tree: Tree) -> Candidate | str:
    """The mutant, or what is wrong with it."""
    fault = f"named mutant {name_of(named)}:"
    pattern = r"\r?\n".join(map(re.escape, re.split(r"\r?\n", named.find)))
    places = [Span(*match.span(1)) for match in re.finditer(f"(?=({pattern}))", source.text)]
    if not places:
        return f"{fault} its text is missing from {source.path}"
    if len(places) > 1:
        lines = ", ".join(str(source.line(place.start)) for place in places[:10])
        return f"{fault} its text is ambiguous in {source.path}, at lines {lines}"
    (span,) = places
    units = Units(tree)
    text = source.text[: span.start] + named.replace + source.text[span.end :]
    try:
        text.encode(source.encoding)
        (original, _), (mutated, _) = units.module.compile(source.text), units.module.compile(text)
    except (SyntaxError, ValueError) as error:
        return f"{fault} it is not valid Python ({getattr(error, 'msg', error)})"
    if behaviour(original) == behaviour(mutated):
        return f"{fault} it changes nothing"
    same = len(os.path.commonprefix([tree.segment(span), named.replace]))
    rest = source.text[min(span.start + same, span.end - 1) :]
    first = len(source.text) - len(rest.lstrip())
    node = tree.innermost(Span(first, first + 1))
    site = site_of(tree.lineage(node))
    statement = next((n.lineno for n in tree.lineage(node) if isinstance(n, ast.stmt)), 1)
    mutant = Mutant(name_of(named), source.path, *span, named.replace, NAMED, tree.scope(node))
    return Candidate(
        mutant,
        sites(tree.module).index(site),
        units.module,  # its text may reach anywhere, so it always gets a fresh import
        statement,
        must_fail=tuple(named.tests),
        carrier=carrier_of(tree, site),
    )
