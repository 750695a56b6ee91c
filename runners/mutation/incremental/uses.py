"""Which pieces of code may use which, going by the names in them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from pathlib import PurePosixPath

from redproof.runners.mutation.incremental.fingerprint import digest
from redproof.runners.mutation.incremental.graph import Graph
from redproof.runners.mutation.incremental.pieces import Form, Module, Piece

SHARED = "shared", ""
"""The node for code that any test may depend on without naming it."""
_LOOKUPS = {
    *("__dict__", "__import__", "attrgetter", "eval", "exec", "getattr", "getmembers", "globals"),
    *("import_module", "methodcaller", "vars"),
}
Edges = dict[Hashable, list[Hashable]]


def module_name(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem == "__init__" else file.stem


class Uses:
    """Two graphs over pieces, files and tests.

    `near` leads to values, classes and test code, but into no function of a target: the probes
    tell which of those run. `wide` leads to all that might run once a mutant changes the path.
    """

    def __init__(
        self,
        modules: Mapping[str, Module],
        targets: Collection[str],
        tests: Mapping[str, set[str]],
        shared: Iterable[Piece],
    ) -> None:
        """`tests` has the names of the tests of each file that no other file imports."""
        self._modules, self._tests = modules, tests
        self._named: dict[tuple[str, str], list[Hashable]] = defaultdict(list)
        """By a file and a name in it. Names that any file can use have no file."""
        self.contents: dict[Hashable, str] = {}
        self.keys: dict[Piece, str] = {}
        """A name for each piece that outlasts edits to it."""
        seen: Counter[object] = Counter()
        pieces = [piece for module in modules.values() for piece in module.pieces]
        for piece in pieces:
            names = sorted(piece.owner.defines) if piece.owner else [], sorted(piece.defines)
            seen[place := (piece.path, str(names))] += 1
            self.keys[piece] = digest(place, seen[place])[:16]
            self.contents[piece] = digest(self.keys[piece], piece.text)
            home = "" if piece.is_public and piece.path not in tests else piece.path
            for name in piece.defines:
                self._named[home, name].append(piece)
        for path in modules.keys() - tests.keys():
            self._named["", module_name(path)].append(("file", path))
        edges: Edges = {SHARED: list(shared), **{("name", k): v for k, v in self._named.items()}}
        edges |= {("file", path): [] for path in modules}
        for piece in pieces:
            edges[piece] = self._meanings(piece, piece.mentions)
            edges[piece] += filter(None, [piece.owner])
            if piece.path in tests and piece.form is not Form.IMPORT and not self._is_test(piece):
                edges["file", piece.path].append(piece)
        probed = {p for p in pieces if p.form is Form.FUNCTION and p.path in targets}
        near = {
            node: others if node is SHARED else [each for each in others if each not in probed]
            for node, others in edges.items()
        }
        self.near = Graph(near, self.contents)
        self._widen(edges, pieces)
        self.wide = Graph(edges, self.contents)

    def starts(self, path: str, names: Iterable[str]) -> list[Hashable]:
        """The nodes of a test, given the parts of its id."""
        named = (("name", (path, name)) for name in names if (path, name) in self._named)
        return [("file", path), *named]

    def called_by(self, piece: Piece) -> list[Hashable]:
        places = ((home, word) for word in piece.mentions for home in ("", piece.path))
        return [node for place in places for node in self._named.get(place, ())]

    def _is_test(self, piece: Piece) -> bool:
        names = self._tests.get(piece.path)
        return (
            names is not None
            and piece.form is Form.FUNCTION
            and "fixture" not in piece.hooks
            and any(name in names or name.startswith("test") for name in piece.defines)
        )

    def _meanings(self, piece: Piece, words: Iterable[str]) -> list[Hashable]:
        places = ((home, word) for word in words for home in ("", piece.path))
        return [("name", place) for place in places if place in self._named]

    def _widen(self, edges: Edges, pieces: list[Piece]) -> None:
        """Add the ways in which code runs without being named."""
        used = {word for piece in pieces for word in piece.mentions - piece.defines}
        for piece in pieces:
            if piece.form is Form.IMPORT or piece.path in self._tests:
                continue
            file = "file", piece.path
            edges[piece].append(file)
            edges.setdefault(("all", piece.path), []).append(piece)
            if piece.owner:  # an object's methods are called by libraries and operators too
                edges[piece.owner].append(piece)
            elif piece.form is Form.ACTION or piece.hooks or used.isdisjoint(piece.defines):
                edges[file].append(piece)
            for other in self._definers(
                piece.mentions if piece.form is Form.ACTION else piece.hooks
            ):
                edges["file", other].append(piece)
        for piece in pieces:
            if not _LOOKUPS.isdisjoint(piece.mentions):
                files = (path for path in self._modules if module_name(path) in piece.mentions)
                edges[piece] += (("all", path) for path in (piece.path, *files))

    def _definers(self, words: Iterable[str]) -> set[str]:
        nodes = (node for word in words for node in self._named.get(("", word), ()))
        return {node.path for node in nodes if isinstance(node, Piece)}
