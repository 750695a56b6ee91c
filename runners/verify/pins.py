"""Decide which copy of the project a stage imports: the installed wheel, or the sources."""

import contextlib
import os
import py_compile
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from redproof.runners.checkout.files import of_tests
from redproof.runners.verify.environment import CleanEnvironment
from redproof.runners.verify.inside import pin
from redproof.runners.verify.wheel import module_name


class Pins:
    def __init__(self, environment: CleanEnvironment, tree: Path, sources: Collection[str]) -> None:
        """`tree` is the stage's copy of the sources."""
        self._environment = environment
        wheel, site = environment.wheel, environment.site
        self._places = {name: str(_holder(site / file)) for name, file in wheel.modules.items()}
        # Tests inside a package come from the sources, whether they are shipped or not.
        tests = of_tests(sources)
        for source in tests:
            if (file := wheel.destination(source)) and (name := module_name(file)):
                path = PurePosixPath(source)
                self._places[name] = str(tree / _holder(path))
                for folder in _holder(path), *_holder(path).parents:  # those with no __init__.py
                    name = name.rpartition(".")[0]
                    if name in wheel.modules or folder.name != name.rpartition(".")[2]:
                        break
                    if not any(module.startswith(f"{name}.") for module in wheel.modules):
                        self._places[name] = str(tree / folder.parent)
        self.swaps = {
            str(tree / source): str(site / file)
            for file, source in wheel.twins.items()
            if file.endswith(".py") and source not in tests
        }
        """From each source to its installed twin."""

    @contextlib.contextmanager
    def to_wheel(self, mark: Path, watched: set[str], log: Path) -> Iterator[None]:
        """`mark` is made when any process imports from the wheel.

        `log` gets each of the `watched` files that the wheel's code reads, in any process.
        """
        for source, installed in self.swaps.items():
            # pytest imports a module for its doctests, and insists on getting that very file.
            Path(source).unlink(missing_ok=True)
            os.link(installed, source)
        arguments = (watched, set(self.swaps.values()), str(log))
        with self._pinned(self.swaps, mark, f"log_opens(*{arguments!a})" if watched else ""):
            yield

    def to_sources(self, mark: Path) -> contextlib.AbstractContextManager[None]:
        """As an editable install would, while what the build made is still found in the wheel."""
        return self._pinned({installed: source for source, installed in self.swaps.items()}, mark)

    @contextlib.contextmanager
    def _pinned(self, swaps: dict[str, str], mark: Path, more: str = "") -> Iterator[None]:
        arguments = (self._places, swaps, f"{self._environment.site}{os.sep}", str(mark))
        code = f"{Path(pin.__file__).read_text('utf-8')}\nPin(*{arguments!a}).install()\n{more}"
        # A name of its own, since Python trusts a .pyc of the same size and second.
        name = f"_redproof_pin_{os.urandom(4).hex()}"
        files = {Path(f"{name}.py"): code, Path("redproof-pin.pth"): f"import {name}\n"}
        with self._environment.holding(files):
            py_compile.compile(str(self._environment.site / f"{name}.py"))  # for each start-up
            yield


def _holder(file: PurePosixPath | Path) -> PurePosixPath | Path:
    """The folder in which the import system finds a file's module."""
    return file.parent.parent if file.name.startswith("__init__.") else file.parent
