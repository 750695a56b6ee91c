"""Probes in bytecode and in text mark just the sites that start to be evaluated."""

import ast
import builtins
import importlib.util
import subprocess
import sys
from array import array

import pytest

from redproof.reports.mutation.model import Source
from redproof.runners.guest import wire
from redproof.runners.guest.marks import boot, name_for
from redproof.runners.guest.sites import sites
from redproof.runners.mutation.mutants.layout import Layout
from redproof.runners.mutation.mutants.named import Named, place_named
from redproof.runners.mutation.mutants.places import carrier_of, site_of
from redproof.runners.mutation.mutants.tree import Span, Tree
from redproof.runners.mutation.reach.text_probes import with_probes

# Numbers from 900 up are never evaluated, and all others are.
PROGRAM = '''\
"""A docstring stays one."""
from __future__ import annotations
import asyncio, contextlib, inspect, typing

def f(a, *rest, b: typing.Annotated[int, max(900, 901)] = 1, **more) -> list[int]:
    """So does this."""
    global kept
    kept = {**more, "c": 2, a: 3} if a else 902
    for item in [*rest, 4][5 - 5 : 6]:
        while 0 > item < 903:
            pass
        assert item, 904
    with contextlib.suppress(NameError):
        missing(905, key=906)
    with contextlib.suppress(TypeError):
        {[]: 7}
    try:
        del rest
        (rest, 907)
    except NameError as b:
        pass
    except KeyError:
        pass
    finally:
        class Local: size = 8
    match a:
        case 9 - 0j if 908:
            pass
        case _:
            return f"{a:>{10}} {a or 909}", sum(n for n in (11,)), lambda: 910

async def g(items):
    async with asyncio.timeout(12):
        async for item in items():
            await asyncio.sleep(item and 911)

async def items():
    yield 0

RESULT = f(13), kept, f.__doc__, __doc__, inspect.currentframe().f_lineno, asyncio.run(g(items))
'''


def run(code):
    exec(code, names := {"__name__": "app"})
    (text, total, _), *rest = names["RESULT"]
    return text, total, rest


@pytest.fixture
def marks(tmp_path):
    (path := tmp_path / "marks").write_bytes(bytes(2000))
    yield path
    for name in [name for name in vars(builtins) if name.startswith(name_for(str(path)))]:
        delattr(builtins, name)


def numbers(is_marked):
    """The program's numbers, each with whether it is said to have been evaluated."""
    nodes = enumerate(sites(ast.parse(PROGRAM)))
    return {n.value: is_marked(at) for at, n in nodes if type(getattr(n, "value", "")) is int}


def compiled(path, marks):
    """In another process, since it changes the interpreter's settings."""
    code = (
        "from redproof.runners.guest import probes, wire\n"
        f"print(probes.compile_with_probes({[str(path)]}, wire.Probe({str(marks)!r}, {{}}))[0])"
    )
    return ast.literal_eval(subprocess.check_output([sys.executable, "-c", code], text=True))


def test_bytecode_marks_what_ran_and_does_what_the_text_does(tmp_path, marks):
    (path := tmp_path / "app.py").write_text(PROGRAM)
    ((_, data),) = compiled(path, marks).values()
    code = importlib.util.spec_from_file_location("app", path).loader.get_code("app")
    assert run(code) == run(PROGRAM)
    of, marked = array("i", data), marks.read_bytes()
    found = numbers(lambda at: of[at] != wire.UNPROBED and bool(marked[of[at]]))
    assert found == {number: number < 900 for number in found}
    assert path.read_text() == PROGRAM


def test_a_file_that_this_python_cannot_read_gets_no_probes(tmp_path, marks):
    (path := tmp_path / "app.py").write_text("def f(:")
    assert compiled(path, marks) == {}


def in_text(program, marks, chosen):
    source, name = Source("app.py", program), name_for(str(marks))
    tree = Tree(source, Layout(program).fields() if sys.version_info < (3, 12) else ())
    carriers = {carrier_of(tree, n): at for at, n in enumerate(sites(tree.module)) if chosen(n)}
    each = {carrier: f"{name}_set({at}, 1)" for carrier, at in carriers.items() if carrier}
    return with_probes(source, each, boot(str(marks))).decode()


def test_text_marks_what_ran_and_moves_no_line(marks):
    text = in_text(PROGRAM, marks, lambda node: type(getattr(node, "value", "")) is int)
    assert run(text) == run(PROGRAM)
    marked = marks.read_bytes()
    found = numbers(lambda at: bool(marked[at]))
    assert found == {number: number < 900 for number in found}


@pytest.mark.parametrize("first", ["x = 1\n", "@id\ndef first(): return 1\n"])
def test_any_statement_or_case_can_be_probed_in_text(marks, first):
    program = first + PROGRAM.split("\n", 2)[2].replace('    """So does this."""\n', "")
    program = program.replace(", max(900, 901)", ", 0")
    kinds = ast.stmt | ast.match_case | ast.Module
    run(in_text(program, marks, lambda node: isinstance(node, kinds)))
    marked, nodes = marks.read_bytes(), enumerate(sites(ast.parse(program)))
    missed = [type(n).__name__ for at, n in nodes if isinstance(n, kinds) and not marked[at]]
    # A `try` has the probe of its first statement.
    assert [kind for kind in missed if kind != "Return"] == [
        "Module",
        "Pass",
        "Try",
        "Pass",
        "Pass",
    ]


@pytest.mark.parametrize(
    ("text", "kind"),
    [("So does", ast.FunctionDef), ("9 - 0j", ast.match_case), ("A doc", ast.Module)],
)
def test_what_cannot_hold_a_probe_has_the_site_around_it(text, kind):
    tree, start = Tree(Source("app.py", PROGRAM)), PROGRAM.index(text)
    assert type(site_of(tree.lineage(tree.innermost(Span(start, start + 1))))) is kind
    assert site_of([tree.module]) is tree.module


PLACES = '''\
#!/usr/bin/env python3
"""The module."""
from __future__ import annotations


def run(table, words):
    """The function."""
    return table[1:2, 3], max(*words)
'''


@pytest.mark.parametrize(
    ("find", "replace", "at_import"),
    [
        ("The module", "A module", True),
        ("from __future__ import annotations", "", True),
        ("The function", "A function", True),
        (":2", "", False),
        (", 3", "", False),
        ("*words", "words", False),
    ],
)
def test_a_named_mutant_is_probed_where_no_probe_fits(tmp_path, marks, find, replace, at_import):
    class Table:
        def __getitem__(self, key):
            return key

    (path := tmp_path / "app.py").write_text(PLACES)
    source, names = Source("app.py", PLACES), {}
    candidate = place_named(Named("app.py", find, replace, ["test"]), source, Tree(source))
    ((_, data),) = compiled(path, marks).values()
    mark = array("i", data)[candidate.node]
    exec(importlib.util.spec_from_file_location("app", path).loader.get_code("app"), names)
    assert (names["__doc__"], names["run"].__doc__) == ("The module.", "The function.")
    assert bool(marks.read_bytes()[mark]) == at_import
    assert names["run"](Table(), "ab") == ((slice(1, 2), 3), "b")
    assert marks.read_bytes()[mark]
