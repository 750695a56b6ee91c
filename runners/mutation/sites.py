"""Number the places that the reach pass watches, and tell which of them matter to a mutant."""

from collections import defaultdict
from itertools import islice

from redproof.runners.mutation import jobs
from redproof.runners.mutation.baseline import Baseline
from redproof.runners.mutation.catalogue import Catalogue
from redproof.runners.mutation.mutants.candidate import Candidate, Comparison

_MODULE = 0
"""The number of a module's own node. Its probe says that the file was loaded."""
_NEARBY, _HINTS = 8, 4


class Sites:
    def __init__(self, catalogue: Catalogue, effects: bool) -> None:
        """With `effects`, also watch where a mutant takes effect, if that is not where it runs."""
        self._catalogue, self._count = catalogue, 0
        self._nodes: dict[str, dict[int, int]] = defaultdict(dict)
        self._scopes: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
        """For each function, a site of each statement, by the statement's line."""
        self._effects: dict[str, int] = {}
        self._defaults: dict[int, tuple[str, str, int]] = {}
        self._compared: dict[str, dict[int, Comparison]] = defaultdict(dict)
        self.loaded = {path: self._at(path, _MODULE) for path in catalogue.sources}
        for candidate in catalogue.candidates:
            statements = self._scopes[candidate.mutant.path, candidate.mutant.scope]
            statements.setdefault(candidate.statement, self.of(candidate))
            if effects:
                self._add_effect(candidate)

    def of(self, candidate: Candidate) -> int:
        """Where it is executed."""
        return self._at(candidate.mutant.path, candidate.node)

    def load(self, pytest_args: list[str]) -> jobs.Load:
        sources, defaults = self._catalogue.sources, tuple(self._defaults.values())
        return jobs.Load(sources, dict(self._nodes), pytest_args, defaults, dict(self._compared))

    def complete(self, baseline: Baseline) -> None:
        """Add the tests that execute a mutant, and in which the probes may miss its effect."""
        unsteady = {index for index, test in enumerate(baseline.tests) if test.by_chance}
        for candidate in self._catalogue.candidates:
            if (effect := self._effects.get(candidate.mutant.id)) is not None:
                # A test that executes a default imports the file anew, as in a child.
                tests = baseline.reaching(self.of(candidate))
                baseline.add_reach(effect, [i for i in tests if candidate.default or i in unsteady])

    def job(self, candidate: Candidate) -> jobs.Job:
        path = candidate.mutant.path
        users = (self._scopes.get((path, user), {}) for user in candidate.users)
        hints = (site for statements in users for site in islice(statements.values(), _HINTS))
        own = self._scopes[path, candidate.mutant.scope]
        later = (site for line, site in own.items() if line > candidate.statement)
        site = self._effects.get(candidate.mutant.id, self.of(candidate))
        nearby = tuple(islice(later, _NEARBY))
        compared_at = self.of(candidate) if candidate.comparison else None
        return jobs.Job(candidate, site, tuple(hints), nearby, compared_at=compared_at)

    def _add_effect(self, candidate: Candidate) -> None:
        """A default acts when it is used, and a comparison when it gives another answer."""
        mutant = candidate.mutant
        if default := candidate.default:
            site = self._effects[mutant.id] = self._at(mutant.path, default.node)
            self._defaults[site] = mutant.path, default.function, site
        elif candidate.comparison:
            site = self._effects[mutant.id] = self._new()
            self._compared[mutant.path][site] = candidate.comparison

    def _at(self, path: str, node: int) -> int:
        if node not in self._nodes[path]:
            self._nodes[path][node] = self._new()
        return self._nodes[path][node]

    def _new(self) -> int:
        self._count += 1
        return self._count - 1
