"""What each verdict rests on, as digests that are equal in two runs only if it still stands.

A survivor rests on what its tests run, and on what its own function calls. So does a kill, and on
where the mutant took its killer off that path. If that was not seen, it rests on all that the
killer might run.
"""

import ast
import contextlib
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, reduce
from importlib.util import decode_source
from operator import or_
from typing import NamedTuple

from redproof.reports.mutation.model import Source, Verdict
from redproof.runners.checkout.configuration import read_bytes
from redproof.runners.guest import wire
from redproof.runners.mutation.incremental.fingerprint import Fingerprint, digest
from redproof.runners.mutation.incremental.pieces import Form, Module, Piece
from redproof.runners.mutation.incremental.uses import SHARED, Uses, module_name
from redproof.runners.mutation.model.calls import Footprint
from redproof.runners.mutation.model.reach import Reach, bits_of
from redproof.runners.mutation.mutants.candidate import Candidate
from redproof.runners.mutation.mutants.tree import parse


def _indexes(bits: int) -> list[int]:
    return [match.start() for match in re.finditer("1", f"{bits:b}"[::-1])]


class Detour(NamedTuple):
    """What a killer met besides its path in the suite, by the keys of the pieces."""

    pieces: list[str]
    kept: list[str]
    is_whole: bool


class Grounds:
    def __init__(self, reach: Reach, sources: Mapping[str, Source], files: Fingerprint) -> None:
        """From the first pass, before a second look adds to `reach`."""
        self._reach, self._sources, self._files = reach, sources, files
        self._modules = {path: Module(path, s.text, parse(s)) for path, s in sources.items()}
        self._owners = {path: list(module.owners()) for path, module in self._modules.items()}
        self._places = [self._place(test.node) for test in reach.tests]
        self.test_files = {path for path, _ in self._places}
        self._suites = self._read_test_code()
        pieces = (piece for module in self._modules.values() for piece in module.pieces)
        self._mentioned = {word for piece in pieces for word in piece.mentions - piece.defines}
        self._uses = Uses(self._modules, sources, self._suites, self._shared_pieces())
        self._unwatched = bits_of(test for test in reach.unwatched if test >= 0)
        self._every_test = (1 << len(reach.tests)) - 1
        if min(reach.unwatched, default=0) < 0:
            self._unwatched = self._every_test
        # An import hook or `runpy` reads a target, and runs it without probes.
        unprobed = reach.opened.intersection(reach.never_loaded())
        apart = (sources.keys() - unprobed) | self._suites.keys()
        self.surroundings = files.surroundings(apart, reach.opened)
        """Data, settings, helpers and outside files. Any test may have used them."""
        self._shared = self._uses.near.digest(SHARED)
        self.at_import = self._uses.wide.digest(SHARED)
        """All that might run outside the tests."""
        self._reaching: dict[int, int] = {}
        self._starts: dict[Hashable, int] = defaultdict(int)
        """The tests that are known to run a piece."""
        self._static = set(reach.outside)
        self.own: list[str] = []
        """For each test, a digest of its own code."""
        self._near: list[str] = []
        """Of that, and all that it runs."""
        self.wide: list[str] = []
        """Of all that it might run."""
        self._unknown = 0
        """The tests whose code we cannot tell, such as doctests."""
        self._sum = cache(self._sum_of)
        self._piece_at = cache(lambda path, line: self._modules[path].piece_at(line))
        self._keys_at = cache(self._find_keys)
        self._by_key = {key: piece for piece, key in self._uses.keys.items()}
        self._describe_tests()

    def code(self, candidate: Candidate) -> str:
        mutant, piece = candidate.mutant, self._piece(candidate)
        source = self._sources[mutant.path]
        line, column = source.position(mutant.start)
        edit = line - piece.line, column, mutant.end - mutant.start, mutant.replacement
        whole = candidate.must_fail and (candidate.must_fail, source.text)
        return digest(self._uses.contents[piece], edit, whole)

    def detour(self, footprint: Footprint, killers: Sequence[int]) -> Detour:
        killing = bits_of(killers)
        off_path = (
            c for c in footprint.calls if not self._starts.get(self._piece_at(*c), 0) & killing
        )
        return Detour(self._find_keys(off_path), self._keys_at(footprint.kept), footprint.is_whole)

    def _find_keys(self, places: Iterable[wire.Place]) -> list[str]:
        return sorted({self._uses.keys[self._piece_at(*place)] for place in places})

    def tests(
        self, candidate: Candidate, verdict: Verdict, killers: Sequence[int], detour: Detour
    ) -> str | None:
        """None if there is no telling when it changes. With no killers, all of its tests count."""
        uses, piece, site = self._uses, self._piece(candidate), self._reach.site(candidate)
        reaching, killing = self._reaching.get(site), bits_of(killers)
        if reaching is None:
            return None
        is_static = self.is_static(candidate)
        tests = self.guards(candidate) if is_static else reaching
        if killing and not killing & ~tests:
            tests = killing
        if (tests | killing) & self._unwatched:
            return None
        if verdict is Verdict.SURVIVED:
            return digest(self.besides_tests(candidate), self._sum("near", tests))
        if killing & ~tests:  # by what another test left behind, or by reading the source
            return self._files.everything
        off_path = [uses.wide.digest(self._by_key.get(key, SHARED)) for key in detour.pieces]
        if killing and detour.is_whole and not (is_static or killing & self._unknown):
            kept = [uses.near.digest(self._by_key.get(key, SHARED)) for key in detour.kept]
            return digest(self._around(piece), self._sum("near", tests), off_path, kept)
        anywhere = is_static and self.at_import, uses.wide.digest(piece), self._sum("wide", tests)
        return digest(self._shared, anywhere, off_path)

    def besides_tests(self, candidate: Candidate) -> str:
        """What a survivor rests on, but for the paths of the tests that execute it."""
        piece = self._piece(candidate)
        return digest(self._around(piece), self._sum("own", self._users[piece]))

    @cached_property
    def paths(self) -> list[str]:
        """For each test, a digest of its code and all that it runs. "" if that is not all seen."""
        return ["" if self._unwatched >> n & 1 else each[:24] for n, each in enumerate(self._near)]

    def _around(self, piece: Piece) -> str:
        called = sorted(map(self._uses.near.digest, [piece, *self._uses.called_by(piece)]))
        return digest(self._shared, called)

    def guards(self, candidate: Candidate) -> int:
        """A bit for each test that executes the mutant, or may use what it gives."""
        reaching = self._reaching.get(self._reach.site(candidate), 0)
        return reaching | self._users[self._piece(candidate)]

    def is_static(self, candidate: Candidate) -> bool:
        in_function = self._piece(candidate).form is Form.FUNCTION
        return self._reach.site(candidate) in self._static or not in_function

    def executing(self, candidate: Candidate) -> int:
        return self._reaching.get(self._reach.site(candidate), 0)

    def _sum_of(self, kind: str, tests: int) -> str:
        digests = {"own": self.own, "near": self._near, "wide": self.wide}[kind]
        return digest([digests[index] for index in _indexes(tests)])

    def _piece(self, candidate: Candidate) -> Piece:
        return self._owners[candidate.mutant.path][candidate.node][0]

    def _place(self, node: str) -> tuple[str, list[str]]:
        path, *names = wire.function_of(node).split("::")
        return os.path.normpath(os.path.join(self._reach.rootdir, path)), names

    def _read_test_code(self) -> dict[str, set[str]]:
        """Returns the names of the tests in each file that serves no other."""
        suites = defaultdict[str, set[str]](set)
        for path, names in self._places:
            suites[path].update(names[-1:])
        for path in sorted({*suites, *self._reach.opened} - self._sources.keys()):
            if path.endswith(".py") and path in self._files.digests:
                with (
                    contextlib.suppress(SyntaxError, ValueError, RecursionError),
                    warnings.catch_warnings(action="ignore"),
                ):
                    text = decode_source(read_bytes(self._files.place(path)))
                    self._modules[path] = Module(path, text, ast.parse(text))
        pieces = (piece for module in self._modules.values() for piece in module.pieces)
        used = {
            word
            for piece in pieces
            for word in piece.mentions
            if piece.form is not Form.FUNCTION or word not in piece.defines
        }
        return {
            path: names
            for path, names in suites.items()
            if path in self._modules and path not in self._sources and module_name(path) not in used
        }

    def _marks(self) -> Iterator[tuple[int, Piece, bool]]:
        for path, owners in self._owners.items():
            for node, (piece, is_call) in enumerate(owners):
                yield self._reach.mark(path, node), piece, is_call

    def _shared_pieces(self) -> Iterator[Piece]:
        """Helpers, and all that acts on import."""
        never = set(self._reach.never_loaded())
        for path, module in self._modules.items():
            is_helper = path not in self._sources and path not in self._suites
            if path not in never:
                yield from (p for p in module.pieces if is_helper or p.form is Form.ACTION)
                yield from self._settings_in(module) if path in self._sources else ()
        outside = self._reach.outside
        yield from (piece for mark, piece, is_call in self._marks() if is_call and mark in outside)

    def _settings_in(self, module: Module) -> list[Piece]:
        """Values that no code names may be a framework's settings, as may those beside them."""
        values = [piece for piece in module.pieces if piece.form is Form.VALUE]
        public = (piece for piece in values if any(name[:2] != "__" for name in piece.defines))
        unnamed = [piece for piece in public if self._mentioned.isdisjoint(piece.defines)]
        has_code = any(piece.form in (Form.FUNCTION, Form.CLASS) for piece in module.pieces)
        return values if unnamed and not has_code else unnamed

    def _follow_tests(self) -> tuple[list[int], list[int]]:
        """For each test, sums that stand for the sites that it executes: near, and wide."""
        reach, uses = self._reach, self._uses
        # Many sites have the same tests, so each such set is gone through once.
        alike: dict[tuple[int, ...], list[tuple[int, Piece, int]]] = defaultdict(list)
        firsts: dict[Piece, int] = {}
        for mark, piece, _ in self._marks():
            first = firsts.setdefault(piece, mark)
            if reach.is_covered(mark):
                alike[tuple(reach.reaching(mark))].append((mark, piece, mark - first))
        near, wide = [0] * len(reach.tests), [0] * len(reach.tests)
        for tests, found in alike.items():
            bits = bits_of(tests)
            for mark, piece, _ in found:
                self._reaching[mark] = bits
                self._starts[piece] |= bits
            for sums, graph in ((near, uses.near), (wide, uses.wide)):
                total = sum(int(graph.digest(p)[:32], 16) * (2 * at + 1) for _, p, at in found)
                for index in tests:
                    sums[index] += total
        return near, wide

    def _describe_tests(self) -> None:
        uses, (near, wide) = self._uses, self._follow_tests()
        further = []
        for index, (path, names) in enumerate(self._places):
            test = self._reach.tests[index]
            is_known = path in self._suites  # a doctest is not, nor a plugin's own kind of test
            self._unknown |= (not is_known) << index
            nodes = uses.starts(path, names) if is_known else [SHARED]
            for node in nodes:
                self._starts[node] |= 1 << index
            identity = wire.function_of(test.node), test.key[1], test.skipped
            text = "" if is_known else self._files.digests.get(path)
            self.own.append(own := digest(identity, text, [*map(uses.near.digest, nodes)]))
            self._near.append(digest(own, near[index]))
            rest = "" if is_known and not self._unwatched >> index & 1 else self._files.everything
            further.append((own, wide[index], [*map(uses.wide.digest, nodes)], rest, self._shared))
        self.wide = [digest(*each) for each in zip(further, self._left_behind(), strict=True)]
        self._users = uses.wide.spread(self._starts)
        for node, bits in uses.near.spread({SHARED: self._every_test}).items():
            self._users[node] |= bits

    def _left_behind(self) -> list[int]:
        """For each test, a sum that stands for the earlier ones whose doings it may find."""
        users = self._uses.near.spread(self._starts)
        pieces = [piece for module in self._modules.values() for piece in module.pieces]
        writers = reduce(or_, (users[piece] for piece in pieces if piece.writes_state), 0)
        sharing = {(users[piece], users[piece]) for piece in pieces if piece.holds_state}
        tokens = [int(each[:32], 16) for each in self._near]
        sums = [0] * len(tokens)
        for givers, takers in {*sharing, (writers, self._every_test)}:
            given, giving = 0, set(_indexes(givers))
            for index in _indexes(takers):
                sums[index] += given
                given += tokens[index] if index in giving else 0
        return sums
