"""One `redproof repro check`, from its arguments to a verdict."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from redproof.injectors.process.process import tail
from redproof.reports.exits import NoEvidenceError
from redproof.reports.repro.check import Attempt, Check, Colour, Side, Verdict, judge
from redproof.runners.checkout.files import list_files
from redproof.runners.checkout.folders import claim, remove
from redproof.runners.checkout.git import Repository, ignored
from redproof.runners.checkout.interpreter import find_interpreter
from redproof.runners.repro.check import inputs
from redproof.runners.repro.check.attempts import attempt
from redproof.runners.repro.check.copy import Launch
from redproof.runners.repro.check.neighbours import neighbours
from redproof.runners.repro.check.revision import Revision, duplicates, from_the_checkout
from redproof.runners.repro.check.subject import clear, subject_of
from redproof.runners.repro.invocation import Invocation

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
SOURCE_FOLDERS = ("src", "lib", "python")
RAN = (Colour.GREEN, Colour.RED)
SAME = (Verdict.GREEN_AT_BOTH, Verdict.RED_AT_BOTH)


@dataclass(frozen=True)
class CheckOptions:
    file: str
    broken: str
    fixed: str
    times: int
    timeout: float
    fails_with: str | None
    build: str | None
    mutate: bool
    pytest_args: Sequence[str]


def check(invocation: Invocation, options: CheckOptions) -> Check:
    repository = Repository.around(Path.cwd())
    with claim() as scratch:
        return _Session(invocation, options, repository, scratch).run()


class _Session:
    def __init__(
        self, invocation: Invocation, options: CheckOptions, repository: Repository, scratch: Path
    ) -> None:
        self._options, self._repository, self._root = options, repository, repository.root
        # Names that tell nothing, and are as long as each other.
        self._broken = Revision(options.broken, repository, scratch / "a")
        self._fixed = Revision(options.fixed, repository, scratch / "b")
        self._both = (self._broken, self._fixed)
        self._export()
        here = PurePosixPath(Path.cwd().resolve().relative_to(self._root))
        folder = str(next(self._projects(here / "file"), "."))
        self._subject = subject = subject_of(
            invocation, options.file, self._root, folder, options.fails_with
        )
        arguments = [*subject.arguments, *options.pytest_args]
        self._launch = Launch(folder, arguments, subject.env, options.timeout)
        old, new = self._broken.files, self._fixed.files
        self._changed = sorted(path for path in {*old, *new} if old.get(path) != new.get(path))
        self._ours = list_files(self._root)
        known = {*old, *new, *self._ours, str(subject.test)}
        # A test file may have any name, and the folder that holds it is one of tests all the same.
        subject.inputs = (
            inputs.by_place(known | {str(subject.test.with_name("conftest.py"))}) & known
        )
        subject.inputs -= {subject.adapter}
        made = [] if options.build else ignored(self._root)
        self._borrowed = [path for path in made if path.endswith((".py", ".so"))]
        self._interpreter = find_interpreter(self._root, sys.executable)

    @property
    def _held(self) -> list[str]:
        return [path for path in self._changed if self._subject.supports(path)]

    @property
    def _differing(self) -> list[str]:
        return [path for path in self._changed if not self._subject.supports(path)]

    def run(self) -> Check:
        origin = self._first_runs()
        while found := self._inputs():
            self._subject.inputs |= found
            self._export()
            origin = self._first_runs()
        attempts = self._attempts()
        if all(side[0].colour is not Colour.IMPORT for side in attempts):
            for number in range(1, self._options.times):
                # B F, F B, B F: neither a drift nor a see-saw can pass for the fix.
                for revision in self._both[:: -1 if number % 2 else 1]:
                    self._try(revision)
        attempts = self._attempts()
        verdict, strays = judge(*attempts), from_the_checkout(self._both)
        if verdict is Verdict.ACCEPTED and not self._differing:
            verdict = Verdict.FLAKY
        broken, fixed = (
            Side(
                r.name,
                r.commit,
                r.subject,
                side,
                [p for p in self._differing if p in r.facts("ours")],
            )
            for r, side in zip(self._both, attempts, strict=True)
        )
        unread = not broken.read and not fixed.read
        if verdict in SAME:
            strays += duplicates(self._both, self._differing)
        verdict = Verdict.WRONG_CODE if strays else verdict
        result = Check(self._options.file, self._subject.title, verdict, broken, fixed, strays)
        result.notes = list(self._notes(verdict, origin, unread))
        if verdict is Verdict.ACCEPTED and self._options.mutate:
            _progress("Mutating the fix")
            copies = self._broken.copy, self._fixed.copy
            result.neighbours = neighbours(*copies, self._launch, self._differing)
        return result

    def _export(self) -> None:
        for revision in self._both:
            copy = revision.copy
            remove(copy.root)
            revision.files = self._repository.export(
                revision.commit, copy.root, copy.home / "index"
            )

    def _first_runs(self) -> str:
        """Run it once at each. If the checkout's test files do not suit both, try a revision's."""
        ours = [*self._ours, *filter(None, [self._subject.adapter])]
        sources = {
            "the checkout": (self._root, ours),
            "the fixed revision": (self._fixed.copy.root, list(self._fixed.files)),
            "the broken revision": (self._broken.copy.root, list(self._broken.files)),
        }
        alike = not self._held and not any(
            self._subject.supports(path)
            and path not in self._subject.written
            and self._fixed.differs(path)
            for path in ours
        )
        firsts = []
        for number, origin in enumerate(list(sources)[: 1 if alike else None]):
            if number:
                self._export()
            self._prepare([sources[origin], *sources.values()])
            for revision in self._both:
                revision.runs = []
                self._try(revision)
            if all(side[0].colour in RAN for side in self._attempts()):
                return origin
            firsts.append([revision.runs for revision in self._both])
        if not alike:
            self._export()
            self._prepare(list(sources.values()))
        self._broken.runs, self._fixed.runs = firsts[0]
        return "the checkout"

    def _inputs(self) -> set[str]:
        """What the runs so far show to be the tests' data, and is not yet the same at both."""
        facts = self._broken.facts("opened") | self._fixed.facts("opened")
        opened = [(file, by) for file, _, by in (fact.rpartition("\n") for fact in facts)]
        ran = self._broken.facts("ours") | self._fixed.facts("ours")
        tests = {p for p in ran if p.endswith(".py") and p in self._subject.inputs}
        new = set(self._ours).difference(self._broken.files, self._fixed.files)
        changed = [p for p in (*self._changed, *new) if not self._subject.supports(p)]
        copies = self._broken.copy.root, self._fixed.copy.root
        modes = self._broken.files | self._fixed.files
        return set(inputs.by_use(changed, copies, modes, tests | {str(self._subject.test)}, opened))

    def _prepare(self, sources: list[tuple[Path, list[str]]]) -> None:
        self._subject.lay([revision.copy.root for revision in self._both], sources)
        paths = (self._subject.test, *map(PurePosixPath, self._differing))
        projects = dict.fromkeys([*(p for path in paths for p in self._projects(path)), "."])
        for revision in self._both:
            copy = revision.copy
            inner = (f"{project}/{name}" for project in projects for name in SOURCE_FOLDERS)
            roots = [f for f in inner if not (copy.root / f / "__init__.py").exists()]
            for path in self._borrowed:
                if (copy.root / path).parent.is_dir() and path not in revision.files:
                    shutil.copy2(self._root / path, clear(copy.root, path))
            copy.settle(self._interpreter, [*roots, *map(str, projects)])
            if self._options.build:
                self._build(revision, self._options.build)

    def _projects(self, path: PurePosixPath) -> Iterator[PurePosixPath]:
        """The folders above it that are a project's top at both revisions, the nearest first."""
        for folder in path.parents:
            names = [str(folder / name) for name in PROJECT_FILES]
            if all(any(name in revision.files for name in names) for revision in self._both):
                yield folder

    def _build(self, revision: Revision, command: str) -> None:
        _progress(f"Building {revision.commit[:12]}")
        done = subprocess.run(
            command,
            shell=True,
            cwd=revision.copy.root / self._launch.folder,
            env=revision.copy.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        if done.returncode:
            raise NoEvidenceError(f"the build failed at {revision.name}.{tail(done.stdout)}")

    def _try(self, revision: Revision) -> None:
        _progress(f"Run {len(revision.runs) + 1} at {revision.commit[:12]}")
        revision.runs.append(revision.copy.run(self._launch))

    def _attempts(self) -> tuple[list[Attempt], list[Attempt]]:
        statement, runs = self._subject.statement, self._broken.runs + self._fixed.runs
        green = (run for run in runs if attempt(run, statement, set()).colour is Colour.GREEN)
        usual = {line for run in green for line in run.import_errors}
        broken, fixed = ([attempt(run, statement, usual) for run in r.runs] for r in self._both)
        return broken, fixed

    def _notes(
        self, verdict: Verdict, origin: str, unread: bool
    ) -> Iterator[tuple[str, list[str]]]:
        if not self._differing:
            yield "The two revisions have the same code", []
        elif unread and verdict in (Verdict.ACCEPTED, *SAME):
            yield "No Python process read any of the files that differ", self._differing
        if self._held or origin != "the checkout":
            yield f"Both ran with the test files of {origin}", self._held
        read = self._broken.facts("ours") | self._fixed.facts("ours")
        if borrowed := [path for path in self._borrowed if path in read]:
            yield (
                "Both ran with these ignored files of the checkout, for want of `--build`",
                borrowed,
            )
        named = Path(self._options.file.partition("::")[0]).resolve()
        left = [
            path
            for path in self._repository.uncommitted()
            if path.endswith(".py") and not self._subject.supports(path)
            if path != self._subject.adapter and self._root / path != named
        ]
        if left:
            yield "The checkout's uncommitted code was left out", left


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(text, file=sys.stderr, flush=True)
