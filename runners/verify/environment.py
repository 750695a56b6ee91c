"""The clean environment: a new one, with the wheel and what the project declares."""

import contextlib
import os
import shlex
import shutil
import sys
import sysconfig
import venv
from collections.abc import Iterator, Mapping
from importlib.metadata import Distribution, distribution, distributions
from pathlib import Path

from packaging.utils import canonicalize_name

from redproof.runners.verify.sources import digest
from redproof.runners.verify.wheel import Wheel
from redproof.runners.verify.work import Work


def script(*words: str | Path) -> str:
    return f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n'


class CleanEnvironment:
    def __init__(self, prefix: Path, wheel: Wheel, settings: Mapping[str, str]) -> None:
        venv.EnvBuilder(symlinks=True).create(prefix)
        self.wheel = wheel
        self.python = prefix / "bin" / "python"
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": str(prefix)}))
        path = os.pathsep.join([str(self.python.parent), *os.get_exec_path(os.environ | settings)])
        self.variables = {**settings, "VIRTUAL_ENV": str(prefix), "PATH": path}
        # Or else a stage's `pip install` would find the user's pip, and change their environment.
        pip = self.python.with_name("pip")
        pip.write_text(script(sys.executable, "-P", "-m", "pip", "--python", self.python), "utf-8")
        pip.chmod(0o755)

    def distributions(self) -> dict[str, Distribution]:
        return {canonicalize_name(each.name): each for each in distributions(path=[str(self.site)])}

    def install(self, work: Work, *arguments: str | Path, cwd: Path) -> None:
        pip = ("--python", self.python, "--disable-pip-version-check", "--no-input", "install")
        with self._redproof_declared():
            work.must("pip", work.tool("pip", *pip, *arguments, cwd=cwd))

    def altered(self) -> list[str]:
        """The wheel's files that are not installed as it holds them."""
        return [file for file, was in self.wheel.digests.items() if digest(self.site / file) != was]

    @contextlib.contextmanager
    def holding(self, files: Mapping[Path, str]) -> Iterator[None]:
        """Put files in the environment for a while, by their path from site-packages."""
        try:
            for name, text in files.items():
                (self.site / name).parent.mkdir(exist_ok=True)
                (self.site / name).write_text(text, "utf-8")
            yield
        finally:
            for name in files:
                (self.site / name).unlink(missing_ok=True)
                if name.parent.suffix == ".dist-info":
                    shutil.rmtree(self.site / name.parent, ignore_errors=True)

    def _redproof_declared(self) -> contextlib.AbstractContextManager[None]:
        """Keep pip from asking an index for redproof, which is linked. It still fetches extras."""
        if self.wheel.name == "redproof" or "redproof" in self.distributions():
            return contextlib.nullcontext()
        ours = distribution("redproof")
        lines = ["Metadata-Version: 2.1", "Name: redproof", f"Version: {ours.version}"]
        lines += (f"Provides-Extra: {name}" for name in ours.metadata.get_all("Provides-Extra", []))
        lines += (f"Requires-Dist: {line}" for line in ours.requires or [] if "extra ==" in line)
        # pip reads the version here. The "v" keeps it apart from a real one that replaces it.
        info = Path(f"redproof-v{ours.version}.dist-info")
        record = f"{info}/METADATA,,\n{info}/RECORD,,\n"
        return self.holding({info / "METADATA": "\n".join(lines), info / "RECORD": record})
