"""The repro under check, and the files that are held the same at both revisions."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from redproof.fixtures.adapters.load import BUILT_IN
from redproof.reports.exits import UsageError
from redproof.reports.repro.results import Result
from redproof.runners.repro.carrying import lay
from redproof.runners.repro.check.attempts import Statement
from redproof.runners.repro.check.copy import PROBE
from redproof.runners.repro.check.wrapper import heading
from redproof.runners.repro.invocation import Invocation

GUEST = "redproof_repro"  # the folder for what has no place of its own in the project
_WRAPPER = """\
from redproof.runners.repro.check.wrapper import must_pass


def test_repro():
    must_pass({file!a}, {target!a})
"""


@dataclass
class Subject:
    """Paths are from the top of the repository."""

    test: PurePosixPath
    arguments: list[str]
    statement: Statement
    title: str = ""
    env: dict[str, str] = field(default_factory=dict)
    written: dict[str, bytes] = field(default_factory=dict)
    adapter: str | None = None  # a revision that has this file keeps its own
    harness: tuple[str, ...] = ()
    judged: tuple[str, ...] = ()  # the folders in the harness that are the product
    carried: dict[str, str] = field(default_factory=dict)  # for what neither revision has
    inputs: set[str] = field(default_factory=set)  # other tests, and data

    def supports(self, path: str) -> bool:
        """Whether the file is on the side of the tests, and not of the code that they judge."""
        return (
            path in self.written
            or path in self.inputs
            or (path.startswith(self.harness) and not path.startswith(self.judged))
        )

    def lay(self, copies: Sequence[Path], sources: Sequence[tuple[Path, Iterable[str]]]) -> None:
        """Give each copy the same supporting files, from the first source that has each."""
        chosen: dict[str, Path] = {}
        for root, paths in sources:
            for path in paths:
                if self.supports(path) or path == self.adapter:
                    chosen.setdefault(path, root / path)
        lacking = [path for path in self.carried if not any((c / path).exists() for c in copies)]
        for copy in copies:
            for path in lacking:
                file = clear(copy, path)
                lay({file.name: self.carried[path]}, file.parent)
            for path, source in chosen.items():
                own = path == self.adapter and (copy / path).exists()
                if source != copy / path and not own:
                    shutil.copy2(source, clear(copy, path), follow_symlinks=False)
            for path, data in self.written.items():
                clear(copy, path).write_bytes(data)


def clear(copy: Path, path: str) -> Path:
    """Make room for a file. A link on the way could lead a write back to the checkout."""
    file = copy / path
    for folder in reversed(PurePosixPath(path).parents):
        if (copy / folder).is_symlink() or (copy / folder).is_file():
            (copy / folder).unlink()
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.is_dir() and not file.is_symlink():
        shutil.rmtree(file)
    file.unlink(missing_ok=True)
    return file


def subject_of(
    invocation: Invocation, word: str, root: Path, folder: str, fails_with: str | None
) -> Subject:
    """`word` is the file as the user named it, and `folder` is where it will be run."""
    name, colons, tests = word.partition("::")
    path = Path(name)
    if path.suffix.lower() == ".toml" and not colons:
        if fails_with is not None:
            raise UsageError("--fails-with is for a pytest file. A repro says what was `seen`.")
        return _of_repro(invocation, path, root, folder)
    if path.suffix != ".py" or not path.is_file():
        raise UsageError(f"{name}: no such repro or pytest file. Give a .toml or a .py file.")
    if invocation.chosen:
        raise UsageError("--target is for a .toml repro. A pytest file imports what it tests.")
    written = {}
    if (test := _inside(path, root)) is None:
        test = PurePosixPath(folder, GUEST, path.name)
        if (conftest := path.with_name("conftest.py")).is_file():
            written[str(test.with_name(conftest.name))] = conftest.read_bytes()
    written[str(test)] = path.read_bytes()
    arguments = _arguments(os.path.relpath(test, folder) + colons + tests, test)
    return Subject(test, arguments, Statement(fails_with), written=written)


def _of_repro(invocation: Invocation, path: Path, root: Path, folder: str) -> Subject:
    repro = invocation.load(path)
    target, adapter = invocation.permit(repro), None
    carried = {}
    if invocation.uses_carried(repro):
        inside = PurePosixPath(Path.cwd().resolve().relative_to(root), target)
        carried = {str(inside.parent / name): text for name, text in repro.head.carried.items()}
        target = os.path.relpath(inside, folder)
    elif target.lower() not in BUILT_IN:
        if not Path(target).is_file():
            raise UsageError(f"{target}: no such target file. Give --target.")
        own = _inside(Path(target), root)
        adapter = str(own) if own else None
        target = os.path.relpath(own, folder) if own else os.path.abspath(target)
    test = PurePosixPath(folder, GUEST, "test_repro.py")
    written = {
        str(test): _WRAPPER.format(file=f"{GUEST}/repro.toml", target=target).encode(),
        str(test.with_name("repro.toml")): path.read_bytes(),
        str(test.with_name("pytest.ini")): b"",
    }
    alone = ["-c", f"{GUEST}/pytest.ini", "--rootdir=.", "--noconftest"]
    # Where the project is redproof, an old revision's player might not know this format.
    ours = _packages(root, "fixtures", "injectors", "reports", "runners", "cases")
    return Subject(
        test,
        [*_arguments(f"{GUEST}/{test.name}", test), *alone],
        Statement(heading(Result.FAILS), heading(Result.NO_VERDICT)),
        repro.head.title,
        {"PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        written,
        adapter,
        ours,
        _packages(root, "fixtures.runtime", "fixtures.targets"),
        carried,
    )


def _arguments(selected: str, test: PurePosixPath) -> list[str]:
    return [selected, "-p", PROBE, f"--redproof-repro={test.name}"]


def _packages(root: Path, *names: str) -> tuple[str, ...]:
    specs = (find_spec(f"redproof.{name}") for name in names)
    files = (_inside(Path(spec.origin).resolve(), root) for spec in specs if spec and spec.origin)
    return tuple(f"{file.parent}/" for file in files if file and "site-packages" not in file.parts)


def _inside(path: Path, root: Path) -> PurePosixPath | None:
    real = path.parent.resolve() / path.name
    return PurePosixPath(real.relative_to(root)) if real.is_relative_to(root) else None
