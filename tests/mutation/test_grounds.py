"""Which edits a kill outlasts. The reach is made up, so no test is run."""

import ast
import random
from array import array

import pytest

from redproof.reports.mutation.model import Verdict
from redproof.runners.checkout.interpreter import find_interpreter
from redproof.runners.guest import wire
from redproof.runners.guest.sites import sites
from redproof.runners.mutation.incremental.fingerprint import Fingerprint
from redproof.runners.mutation.incremental.graph import Graph
from redproof.runners.mutation.incremental.grounds import Detour, Grounds
from redproof.runners.mutation.model.reach import Reach, ReachLog
from redproof.runners.mutation.mutants.candidate import Candidate
from redproof.runners.mutation.mutants.tree import read_source

FILES = {
    "app.py": """
        '''The application.'''
        from __future__ import annotations
        import lib, steps
        from lib import refuse as deny

        LIMIT: int = 1
        OTHER = 2
        HANDLERS = {}
        HANDLERS['none'] = None

        def register(function):
            HANDLERS[function.__name__] = function

        def run(n):
            if n > LIMIT:
                deny(), lib.Box(), HANDLERS[n](), step(n)

        def step(n):
            getattr(steps, n)()

        def apart():
            return "apart"
    """,
    "lib.py": """
        def refuse():
            return deeper()

        def deeper():
            return "deeper"

        def spare():
            return "spare", SPARE

        class Box:
            class Inner:
                size = "inner"

            def __len__(self):
                return "length"

        class Crate:
            def open(self):
                return spare(), "crate", Crate
    """,
    "steps.py": "def first():\n    return 'first'\n",
    "plugin.py": "from app import register\n@register\ndef handle():\n    return 'handled'\n",
    "settings.py": "USE_TZ = 'zones'\nSPARE = 'named too'\n",
    "never.py": "def never():\n    return 'never'\n",
    "conftest.py": "def pytest_configure():\n    return 'hook'\n",
    "test_early.py": "def test_alone():\n    own = {}\n    own['A'] = 'alone'\n",
    "test_base.py": "def test_base():\n    return 'base'\n",
    "test_app.py": """
        import os, pytest, app
        from test_base import *
        ITEMS = []

        def test_setting():
            import os
            os.environ["A"] = "setting"

        def test_filling():
            ITEMS.append("filling")

        def test_run(three):
            app.run(ITEMS)

        def test_later():
            ITEMS.append("later")

        @pytest.fixture(autouse=True)
        def test_mode():
            return "everywhere"

        @pytest.fixture
        def three():
            return "fixture"
    """,
}
TESTS = [f"test_app.py::test_{name}" for name in ("setting", "filling", "run", "later")]
TESTS = ["test_early.py::test_alone", *TESTS, "test_base.py::test_base", "README.md::README.md"]
KILLER = 3


def grounds_of_a_kill(project):
    """Of a mutant in `run`, which is all that its killer executes."""
    paths = "app.py", "lib.py", "steps.py", "plugin.py", "settings.py", "never.py"
    sources = {path: read_source(project.root, path) for path in paths}
    files, first = {}, 0
    for path, source in sources.items():
        files[path] = first, array("i", [wire.UNPROBED]) * len(sites(ast.parse(source.text)))
        first += len(files[path][1])
    nodes = sites(ast.parse(sources["app.py"].text))
    node = next(n for n, each in enumerate(nodes) if isinstance(each, ast.Compare))
    loaded = array("i", [files[path][0] for path in paths[:-1]]).tobytes()
    events = [
        wire.Collected([(test, 0) for test in TESTS], 0, []),
        wire.Hits(wire.COLLECTION, loaded, "", [], [], False),
        wire.Opened("conftest.py"),
        wire.Ended(KILLER, 0, array("i", [node]).tobytes(), False, [], False, b"", []),
    ]
    mark = Fingerprint(project.root, (), find_interpreter(project.root, None))
    vars(mark)["packages"] = ""
    grounds = Grounds(Reach([ReachLog(events, files)]), sources, mark)
    candidate = Candidate(type("Mutant", (), {"path": "app.py"}), node, None, 0)
    return grounds.surroundings, grounds.tests(
        candidate, Verdict.KILLED, [KILLER], Detour([], [], False)
    )


@pytest.mark.parametrize(
    ("path", "old", "stands"),
    [
        ("app.py", "= 1", False),
        ("lib.py", '"deeper"', False),
        ("lib.py", '"length"', False),
        ("lib.py", '"inner"', False),
        ("steps.py", "'first'", False),
        ("plugin.py", "'handled'", False),
        ("settings.py", "'zones'", False),
        ("settings.py", "'named too'", False),
        ("test_app.py", '"everywhere"', False),
        ("conftest.py", "'hook'", False),
        ("test_base.py", "'base'", False),
        ("test_app.py", '"fixture"', False),
        ("test_app.py", '"setting"', False),
        ("test_app.py", '"filling"', False),
        ("test_early.py", "'alone'", True),
        ("test_app.py", '"later"', True),
        ("lib.py", '"spare"', True),
        ("lib.py", '"crate"', True),
        ("never.py", "'never'", True),
    ],
)
def test_a_kill_rests_on_all_that_its_killer_might_meet(project, path, old, stands):
    before = grounds_of_a_kill(project.write(FILES))
    project.edit(path, old, f"{old} * 2")
    assert (grounds_of_a_kill(project) == before) == stands


@pytest.mark.parametrize("seed", range(10))
def test_a_digest_changes_with_just_what_its_node_leads_to(seed):
    chance, nodes = random.Random(seed), range(12)
    edges = {node: chance.sample(nodes, chance.randrange(3)) for node in nodes}
    contents = {node: str(node) for node in nodes}
    graph, edited = Graph(edges, contents), Graph(edges, contents | {0: "edited"})
    leading = {0}
    for _ in nodes:
        leading |= {node for node in nodes if leading.intersection(edges[node])}
    assert {node for node in nodes if graph.digest(node) != edited.digest(node)} == leading
    assert graph.spread({node: 1 << node for node in nodes})[0] == sum(1 << n for n in leading)
