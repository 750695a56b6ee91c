"""Make imports of the project lead to a worker's copy, however the project is installed.

Every interpreter of a worker's environment runs this at start-up, so it imports next to nothing.
"""

import os
import site
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader


class Redirect:
    def __init__(self, project: str, copy: str, targets: dict[str, list[str]]) -> None:
        """`targets` are relative paths by their last part."""
        self._project, self._copy, self._targets = project + os.sep, copy + os.sep, targets
        self._real: dict[str, str] = {}

    def moved(self, path: str) -> str:
        """Where `path` is in the copy. An environment inside the project is not copied."""
        folder, name = os.path.split(path)
        if folder not in self._real:
            self._real[folder] = os.path.realpath(folder)
        real = os.path.join(self._real[folder], name)
        if not real.startswith(self._project) and os.path.islink(real):
            real = os.path.realpath(real)
        if (real + os.sep).startswith(self._project):
            moved = os.path.normpath(self._copy + real[len(self._project) :])
            if os.path.exists(moved):
                return moved
        return path

    def installed(self, path: str) -> str:
        """The target of which `path` is an installed duplicate, or else `path`."""
        for target in self._targets.get(os.path.basename(path), ()):
            tail = os.sep + os.sep.join(target.split(os.sep)[-2:])
            if path.endswith(tail) and not path.startswith(self._copy):
                with open(path, "rb") as this, open(self._project + target, "rb") as that:
                    if this.read() == that.read():
                        return self._copy + target
        return path

    def find_spec(
        self, name: str, path: list[str] | None, target: None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]  # type: ignore[arg-type]
        specs = (
            finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec")
        )
        return self.redirected(next(filter(None, specs), None))

    def redirected(self, spec: ModuleSpec | None) -> ModuleSpec | None:
        if spec and spec.name.startswith("_redproof."):
            return spec  # the harness, which stays as it is when redproof is the subject
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            origin = self.installed(self.moved(spec.origin))
            if origin != spec.origin:
                spec.origin, spec.loader, spec.cached = (
                    origin,
                    SourceFileLoader(spec.name, origin),
                    None,
                )
                if spec.submodule_search_locations:
                    spec.submodule_search_locations = [
                        *map(self.moved, spec.submodule_search_locations)
                    ]
        return spec


def install(
    project: str, copy: str, targets: dict[str, list[str]], roots: list[str], sites: list[str]
) -> None:
    sys.path += [root for root in roots if root not in sys.path]
    for folder in sites:
        site.addsitedir(folder)
    redirect = Redirect(project, copy, targets)
    sys.path[:] = [redirect.moved(entry) if os.path.isabs(entry) else entry for entry in sys.path]
    sys.meta_path.insert(0, redirect)  # type: ignore[arg-type]
    # Import hooks that go before ours, such as pytest's, ask the path finder directly.
    find = PathFinder.find_spec
    PathFinder.find_spec = classmethod(  # type: ignore[assignment,method-assign]
        lambda _, *arguments, **options: redirect.redirected(find(*arguments, **options))
    )
