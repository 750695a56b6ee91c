"""A revision's copy, and an environment in which the project means that copy."""

import json
import marshal
import os
import site
import sys
import sysconfig
import venv
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from redproof.injectors.process import Process, ProcessError
from redproof.runners.repro.check import hook, probe
from redproof.runners.repro.check.attempts import Event, Observed

PROBE = "_redproof_check_probe"
# It reaches the interpreters of other environments, and then lets their own one run.
_CUSTOMISE = f"""\
import sys, {probe.HOOK}
from importlib.machinery import PathFinder
_theirs = PathFinder.find_spec(__name__, [p for p in sys.path if not __file__.startswith(p + "/")])
if _theirs:
    from importlib.util import module_from_spec
    sys.modules[__name__] = module_from_spec(_theirs)
    _theirs.loader.exec_module(sys.modules[__name__])
"""


@dataclass(frozen=True)
class Launch:
    """How to run the repro in any copy."""

    folder: str  # the working folder, from the copy's top
    arguments: Sequence[str]
    env: Mapping[str, str]
    timeout: float


class Stage:
    """An interpreter of its own reaches a child that is started with `-I` or no environment."""

    def __init__(self, home: Path, checkout: Path) -> None:
        self.home, self.checkout = home, checkout
        self.copy = home / "p" / checkout.name
        self.python = home / "env" / "bin" / "python"
        self.roots: Sequence[str] = ()
        self._modules, self._runs = home / "modules", 0
        self._modules.mkdir(parents=True)
        venv.EnvBuilder(symlinks=True).create(home / "env")
        self._copy_scripts()
        self._install()

    def environment(self, log: Path | None = None, traced: Sequence[str] = ()) -> dict[str, str]:
        """The variables to add. Until it is asked again, interpreters log to `log`."""
        roots = [str(self.copy / root) for root in self.roots if (self.copy / root).is_dir()]
        spared = [os.path.realpath(p) for p in (sys.prefix, sys.base_prefix, self.home.parent)]
        files = [str(self.copy / path) for path in traced]
        settings = (str(self.checkout), str(self.copy), spared, roots, str(log or ""), files)
        (self.home / "settings").write_bytes(marshal.dumps(settings, 2))
        given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        modules = [str(self._modules), *(os.path.abspath(entry) for entry in given if entry)]
        redirect = hook.Redirect(str(self.checkout), str(self.copy), spared)
        programs = [self.python.parent]
        for entry in os.get_exec_path():
            moved = os.path.isabs(entry) and redirect.moved(entry)
            programs.append(Path(moved if moved and os.path.isdir(moved) else entry))
        return {
            "PYTHONPATH": os.pathsep.join(modules),
            "PATH": os.pathsep.join(map(str, programs)),
        }

    def run(self, launch: Launch, traced: Sequence[str] = ()) -> Observed:
        self._runs += 1
        folder = self.home / f"run-{self._runs}"
        folder.mkdir()
        log, events = folder / "log", folder / "events"
        log.touch()
        events.touch()
        env = {**self.environment(log, traced), **launch.env, probe.EVENTS_VARIABLE: str(events)}
        # An example that failed once must not make every later run fail.
        env["HYPOTHESIS_STORAGE_DIRECTORY"] = str(folder / "hypothesis")
        command = [str(self.python), "-m", "pytest", *launch.arguments]
        with Process(command, cwd=self.copy / launch.folder, env=env) as process:
            try:
                ending = f"pytest exited with {process.wait(launch.timeout)}"
                hung = False
            except ProcessError:
                ending, hung = f"it was still running after {launch.timeout:g} s", True
        facts: dict[str, set[str]] = defaultdict(set)
        for record in os.fsdecode(log.read_bytes()).split("\0")[:-1]:
            kind, _, text = record.partition(" ")
            facts[kind].add(self._relative(text))
        lines = self._relative(events.read_text("utf-8")).split("\n")[:-1]
        heard = [msgspec.convert(json.loads(line), Event) for line in lines]
        return Observed(heard, facts, self._relative(process.output), ending, hung)

    def _relative(self, text: str) -> str:
        return text.replace(f"{self.copy}{os.sep}", "")

    def _copy_scripts(self) -> None:
        """Tests look for console scripts beside the interpreter."""
        theirs, ours = os.fsencode(Path(sys.executable).parent), os.fsencode(self.python.parent)
        for script in Path(sysconfig.get_path("scripts")).glob("*"):
            twin = self.python.with_name(script.name)
            if os.path.lexists(twin) or not script.is_file():
                continue
            if script.stat().st_size < 1 << 16 and theirs + b"/python" in script.read_bytes():
                twin.write_bytes(script.read_bytes().replace(theirs, ours))
                twin.chmod(0o755)
            else:
                twin.symlink_to(script)

    def _install(self) -> None:
        call = f"\ninstall({str(self.home / 'settings')!a})\n"
        (self._modules / f"{probe.HOOK}.py").write_text(_source(hook.__file__) + call, "utf-8")
        (self._modules / f"{PROBE}.py").write_text(_source(probe.__file__), "utf-8")
        (self._modules / "sitecustomize.py").write_text(_CUSTOMISE)
        sites = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
        packages = sysconfig.get_path("purelib", "venv", {"base": str(self.home / "env")})
        lines = (
            f"import sys; sys.path.append({str(self._modules)!a})",
            f"import {probe.HOOK}",
            *(f"import site; site.addsitedir({folder!a})" for folder in sites),
        )
        Path(packages, "redproof-check.pth").write_text("\n".join(lines) + "\n")


def _source(file: str) -> str:
    return Path(file).read_text("utf-8")
