"""A virtual environment over the user's own, in which the project is a worker's copy.

An environment variable would not reach a child that is started with `-I` or a clean environment.
`sys.executable` does.
"""

import os
import shutil
import site
import sys
import sysconfig
import venv
from collections.abc import Iterable
from pathlib import Path

from redproof.runners.mutation.harness import redirect
from redproof.runners.mutation.worker.processes import MARKER
from redproof.runners.mutation.worker.workspace import Workspace


class Overlay:
    def __init__(self, workspace: Workspace, targets: Iterable[str]) -> None:
        self._workspace = workspace
        prefix = workspace.home / "env"
        venv.EnvBuilder(symlinks=True).create(prefix)
        self.python = prefix / "bin" / "python"
        self._scripts = Path(sysconfig.get_path("scripts"))
        self._mirror_scripts()
        self._install(prefix, list(targets))

    def environment(self) -> dict[str, str]:
        workspace = self._workspace
        variables = {
            "PYTHONHASHSEED": "0",  # every process must collect the same tests in the same order
            **os.environ,
            MARKER: str(workspace.home),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(workspace.home / "hypothesis"),
            "PWD": str(workspace.root),
            "TMPDIR": str(workspace.temp),
        }
        for name in ("PYTHONDONTWRITEBYTECODE", "PYTEST_CURRENT_TEST"):
            variables.pop(name, None)
        path = variables.get("PATH", "").split(os.pathsep)
        if str(self._scripts) in path:
            path.insert(path.index(str(self._scripts)), str(self.python.parent))
            variables["PATH"] = os.pathsep.join(path)
        if "PYTHONPATH" in variables:
            entries = variables["PYTHONPATH"].split(os.pathsep)
            variables["PYTHONPATH"] = os.pathsep.join(map(self.moved, entries))
        return variables

    def moved(self, word: str) -> str:
        """An argument or a path, with the project's folder replaced by the copy's."""
        option, equals, value = word.rpartition("=") if word.startswith("-") else ("", "", word)
        path, colons, rest = value.partition("::")
        if os.path.isabs(path) or path.startswith(".."):
            real = Path(os.path.realpath(self._workspace.project / path))
            if real.is_relative_to(self._workspace.project):
                real = self._workspace.root / real.relative_to(self._workspace.project)
            if real.exists() or real.is_relative_to(self._workspace.root):
                return f"{option}{equals}{real}{colons}{rest}"
        return word

    def _mirror_scripts(self) -> None:
        """The user's console scripts, started by our interpreter."""
        theirs = os.fsencode(Path(sys.executable).with_name("python"))
        for script in self._scripts.iterdir() if self._scripts.is_dir() else ():
            mirror = self.python.with_name(script.name)
            if os.path.lexists(mirror) or not (script.is_file() and os.access(script, os.R_OK)):
                continue
            with script.open("rb") as file:
                head = file.read(1024)
                if head.startswith(b"#!") and theirs in head:
                    mirror.write_bytes(head.replace(theirs, os.fsencode(self.python)) + file.read())
                    shutil.copymode(script, mirror)
                else:
                    mirror.symlink_to(script)

    def _install(self, prefix: Path, targets: list[str]) -> None:
        root = self._workspace.root
        by_name: dict[str, list[str]] = {}
        for target in targets:
            by_name.setdefault(os.path.basename(target), []).append(target)
        sites = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
        sites += site.getsitepackages()
        arguments = (
            str(self._workspace.project),
            str(root),
            by_name,
            _import_roots(root, targets),
            sites,
        )
        folder = Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))
        # A name of its own, since redproof may be running under redproof.
        name = f"_redproof_redirect_{os.getpid()}"
        code = Path(redirect.__file__).read_text(encoding="utf-8")
        (folder / f"{name}.py").write_text(f"{code}\ninstall(*{arguments!a})\n", encoding="utf-8")
        (folder / "redproof.pth").write_text(f"import {name}\n")


def _import_roots(root: Path, targets: list[str]) -> list[str]:
    """The folders that hold the top-level packages, so that the project needs no install."""
    roots = set()
    for target in targets:
        parents = [parent for parent in (root / target).parents if parent.is_relative_to(root)]
        packages = [parent for parent in parents[:-1] if (parent / "__init__.py").exists()]
        if target.startswith("src/") and root / "src" not in packages:
            roots.add(root / "src")
        elif packages and packages[-1].parent.name in ("src", "lib", "python"):
            roots.add(packages[-1].parent)
    return [*sorted(map(str, roots)), str(root)]
