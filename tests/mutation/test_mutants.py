"""Which mutants are made, and where."""

import ast
import textwrap
from collections import Counter
from pathlib import Path

import libcst
import pytest
from mutmut import configuration
from mutmut.mutation import mutators
from mutmut.mutation.file_mutation import mutate_file_contents

from redproof.reports.exits import UsageError
from redproof.reports.mutation.model import Source
from redproof.runners.mutation.mutants import layout, probes, recipe
from redproof.runners.mutation.mutants.generate import generate
from redproof.runners.mutation.mutants.recipe import KINDS, Operators, Recipe
from redproof.runners.mutation.mutants.tree import read_source


def generated(code, **options):
    return generate(Source("app.py", textwrap.dedent(code).lstrip("\n")), Recipe(**options))


def changes(code, kind="", **options):
    text = textwrap.dedent(code).lstrip("\n")
    mutants = (candidate.mutant for candidate in generated(code, **options).candidates)
    return [(text[m.start : m.end], m.replacement) for m in mutants if m.operator.startswith(kind)]


def waivers(code, **options):
    found = generated(code, **options).candidates
    return {candidate.mutant.replacement: candidate.waiver for candidate in found}


@pytest.mark.parametrize(
    ("kind", "code", "expected"),
    [
        ("condition", "if a:\n    b = c", [("a", "True"), ("a", "False")]),
        ("condition", "if-a:\n    b = c", [("-a", " True"), ("-a", " False")]),
        ("condition", "while a:\n    b = c", [("a", "False")]),
        ("condition", "[a for a in b if c]", [("c", "True"), ("c", "False")]),
        ("condition.true", "if a := b:\n    c = a", [("a := b", "(a := b) or True")]),
        ("condition.false", "if a:\n    raise b", []),
        ("guard", "if a:\n    raise b", [("if a:\n    raise b", "pass")]),
        ("guard", "if a:\n    c = d\nelif b:\n    raise b", []),
        ("number", "f\"{f'{a + 1}' if b else c}\"", [("1", "2")]),
        ("call", "a.close()", [("a.close()", "pass")]),
        ("await", "async def f():\n    return await  g", [("await  g", "g")]),
        ("raise", "try:\n    a\nexcept B:\n    raise", [("raise", "pass")]),
        ("finally", "try:\n    a\nfinally:\n    b\n    c", [("b\n    c", "pass")]),
        ("lambda", "f(lambda: (a))", [("(a)", "None")]),
        ("if_expression", "a if b else c", [("b", "(b) and False"), ("b", "(b) or True")]),
        ("keyword", "a  not in  b", [("not in", "in")]),
    ],
)
def test_operator(kind, code, expected):
    assert changes(code, kind) == expected


@pytest.mark.parametrize(
    ("call", "patterns"),
    [
        (r"re.match(r'^\d[a^]$', s)", [r"\d[a^]$", r"^\D[a^]$", r"^\d[^a^]$", r"^\d[a^]"]),
        (r"re.sub(pattern='(a)(?!b)(?:c)')", ["(?:a)(?!b)(?:c)", "(a)(?=b)(?:c)"]),
        (r"re.compile(r'(a)\1\$\[')", []),
        (r"re.compile('a$ # ^(x)', re.VERBOSE)", ["a # ^(x)"]),
        (r"re.compile(b'[^\"]')", [b'["]']),
        (r"re.compile(b'a(?=b)')", [b"a(?!b)"]),
        ("P = 'a$'\nre.compile(P)", ["a"]),
        ("from re import search as find\nfind('é$', s)", ["é"]),
        ("text.split('a$')", []),
    ],
)
def test_regular_expressions(call, patterns):
    found = changes(f"import re\n{call}", "regex")
    assert [ast.literal_eval(new) for _, new in found] == patterns


def test_code_that_mutmut_skips_is_mutated():
    code = """
        A = 1
        class B:
            c = 3
            @property
            def d(self):
                return len(5)
        @e(7)
        def f(g=(9,)):
            pass
    """
    assert [old for old, _ in changes(code, "number")] == ["1", "3", "5", "7", "9"]


@pytest.mark.parametrize(
    "code",
    [
        "logger.info('a %s', b + 1)",
        "self._log.warning('a')",
        "LOG = logging.getLogger('a')",
        "trail = getLogger('a')\ntrail.debug(1)",
        "def f(a: 'B' | None) -> Annotated[int, 1]:\n    'Docs.'",
        "if typing.TYPE_CHECKING:\n    A = 1",
        "T = TypeVar('T')",
        "A: TypeAlias = int | None",
        "@overload\ndef f(a=1): ...",
        "def f():\n    return\n    a = 1",
    ],
)
def test_left_out(code):
    assert changes(code) == []


def test_look_alikes_of_what_is_left_out_are_mutated():
    code = "math.log(1)\nparser.error(3)\nif TYPE_CHECKING:\n    pass\nelse:\n    a = 5"
    assert [old for old, _ in changes(code, "number")] == ["1", "3", "5"]


def test_mutants_that_compile_to_the_same_code_are_left_out():
    assert changes("while 1:\n    a", "number") == []
    assert changes("a = 0 * 5", "number") == [("0", "1")]
    assert changes("try:\n    a\nfinally:\n    b()").count(("b()", "pass")) == 1


def test_a_lost_yield_or_binding_counts_even_if_it_never_runs():
    code = "def f(a):\n    if a:\n        b = 1\n        return\n    g((yield))\n    return b"
    found = generated(code).candidates
    flagged = [c.mutant.operator for c in found if c.at_compile_time]
    assert Counter(flagged) == {"guard": 1, "call": 1, "argument.removal": 1}


def test_a_function_that_goes_with_a_guard_is_not_compared_with_the_next():
    code = """
        def f(a):
            if a:
                def g(): yield
                return g
            def h(): pass
            return h
    """
    (guard,) = (c for c in generated(code).candidates if c.mutant.operator == "guard")
    assert not guard.at_compile_time


def test_a_function_is_compiled_with_its_files_future_imports():
    code = "from __future__ import annotations\ndef f(a: Unknown):\n    return 1\n"
    (candidate,) = generated(code).candidates
    names = {}
    exec(candidate.unit.compile(candidate.unit.code(code))[0], names)
    assert names["f"].__annotations__ == {"a": "Unknown"}


def test_an_edit_that_reaches_past_its_function_is_still_a_mutant():
    code = "def f(a):\n match a:\n  case b.c: d\n  case b.e:\n   g\n   # last\nh\n"
    texts = [c.mutant.apply(code) for c in generated(code).candidates]
    assert [("b.c" in text, "b.e" in text) for text in texts] == [(False, True), (True, False)]
    assert [len(ast.parse(text).body) for text in texts] == [2, 2]


def test_ids_outlast_moved_lines_and_comments():
    code = "def f(a):\n    a += 1\n    a += 1\n    return a > 2\n"
    moved = "import os\n\ndef g():\n    a += 1\n" + code.replace("> 2", "> 2  # why")
    before, after = (
        [c.mutant.id for c in generated(text).candidates if c.mutant.scope == "f"]
        for text in (code, moved.replace("\n", "\r\n"))
    )
    assert before == after
    assert len(set(before)) == len(before)


@pytest.mark.parametrize(
    "text",
    [
        "try:\n    a\nexcept B :\n    c = 7",
        "\x0cc = '你好😀'; c = 7\r\n",
        "if a:\r\tc = 7\r",
        "if a:\n\x0c    b\n    c = 7\n",
        "c = (1,\n 2); c = \\\n 7",
        'c = f"""é\n {a!r:{b}} {f\'{7}\'}"""',
    ],
)
def test_places_are_exact_in_oddly_laid_out_text(text):
    assert ("7", "8") in changes(text, "number")


@pytest.mark.parametrize(
    "module",
    [textwrap, *(pytest.param(m, marks=pytest.mark.source_text) for m in (layout, probes, recipe))],
)
def test_the_mutmut_operators_make_what_mutmut_makes(module, tmp_path, monkeypatch):
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(configuration, "_config", None)
    text = Path(module.__file__).read_text(encoding="utf-8")
    spans = mutate_file_contents("app.py", text).source_span_by_mutant_name
    source = Source("app.py", text)
    ours = [c.mutant for c in generate(source, Recipe(Operators.MUTMUT)).candidates]
    assert len(ours) == len(spans)
    starts = {source.line(mutant.start) for mutant in ours}
    assert all(starts.intersection(range(s.start_line, s.end_line + 1)) for s in spans.values())


def test_probes_leave_names_and_unpacking_as_they_are(tmp_path):
    code = "def f(a):\n    global b\n    b = {**a, 'c': 1} if a else 2\nf({'d': 3})\n"
    sites = {c.node: byte for byte, c in enumerate(generated(code).candidates)}
    (marks := tmp_path / "marks").write_bytes(bytes(max(sites.values()) + 1))
    text, shared = probes.add_probes(Source("app.py", code), sites, str(marks))
    exec(text, names := {})
    assert names["b"] == {"d": 3, "c": 1}
    assert [marks.read_bytes()[byte] for byte in shared.values()].count(0) == 1


@pytest.mark.source_text
def test_every_mutant_and_the_probed_text_compile():
    source = read_source(Path(recipe.__file__).parent, "flow_operators.py")
    candidates, original = generate(source, Recipe()).candidates, ast.dump(ast.parse(source.text))
    for candidate in candidates:
        assert ast.dump(ast.parse(candidate.mutant.apply(source.text))) != original
    text, shared = probes.add_probes(source, {c.node: c.node for c in candidates}, "/marks")
    compile(text, "probed", "exec")
    assert shared.keys() == {candidate.node for candidate in candidates}


def test_the_list_of_kinds_holds_all_of_mutmuts():
    assert mutators.mutation_type_names <= set(KINDS)
    assert all(issubclass(kind, libcst.CSTNode) for kind, *_ in mutators.mutation_operators)


def test_disabled_kinds_are_not_made():
    assert changes("a = 'b'", disabled=("string",)) == [("'b'", "None")]


PRAGMAS = """
    def f(a):
        a = 1  # pragma: no mutate
        a = 3
        # pragma: no mutate start
        g(5)
        # pragma: no mutate end
        debug(7)
    def h():  # pragma: no mutate block
        return 9
"""


def test_pragmas_waive():
    found = waivers(PRAGMAS, patterns=("debug",))
    assert {new for new in "2 4 6 8 10 pass".split() if not found[new]} == {"4"}  # noqa: SIM905


def test_a_pattern_waives_in_a_file_with_no_pragma():
    found = waivers("a = 1\ndebug(3)", patterns=("^debug",))
    assert (bool(found["2"]), bool(found["4"])) == (False, True)


def test_pragmas_leave_out_what_mutmut_leaves_out():
    found = changes(PRAGMAS, "number", operators=Operators.MUTMUT, patterns=("debug",))
    assert found == [("3", "4")]


def test_comments_waive_with_their_reason():
    found = waivers("""
        a = 1  # Redproof: waive[number] any size will do
        # redproof: waive only on Windows
        if b:
            c = 3
        d = '# redproof: waive this is text', 5
    """)
    assert [found[new] for new in "246"] == ["any size will do", "only on Windows", ""]


def test_a_comment_that_waives_nothing_is_a_fault():
    faults = generated("a = 1  # redproof: waive[string] why\n# redproof: waive the end").faults
    assert faults == [f"the waiver at app.py:{line} matches no mutant" for line in (1, 2)]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("a = 1  # redproof: waive", "app.py:1: a waiver needs a reason"),
        ("a = 1  # redproof: waive[numbers] why", "no operator `numbers`"),
        ("# pragma: no mutate start\na = 1", "Missing no mutate end"),
        ("def f(:", "not valid Python"),
        ("a = " + "'b' " * 4000, "LibCST cannot parse line 1"),
        ("return 1", "line 1 is not valid"),
        ("a = " + "+".join("b" * 600), "nests deeper than 500"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_source_names_its_cause(code, cause):
    with pytest.raises(UsageError, match=cause):
        generated(code)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"a = 1\nb = 2\nc = '\xe9'", "not text in the encoding"),
        (b"#" * (3 << 20), "limit of 2 MiB"),
    ],
    ids=["encoding", "size"],
)
def test_an_unreadable_file_names_its_cause(tmp_path, data, cause):
    (tmp_path / "app.py").write_bytes(data)
    with pytest.raises(UsageError, match=cause):
        read_source(tmp_path, "app.py")


def test_a_file_that_has_gone_names_its_cause(tmp_path):
    with pytest.raises(UsageError, match=r"app\.py: cannot be mutated: No such file"):
        read_source(tmp_path, "app.py")
