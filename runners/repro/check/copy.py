"""A revision's copy, and an environment in which the project means that copy."""

import json
import marshal
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from redproof.injectors.process import Process, ProcessError
from redproof.runners.checkout.copy import Place
from redproof.runners.checkout.environment import Environment
from redproof.runners.checkout.folders import remove
from redproof.runners.checkout.git import GIT_VARIABLES
from redproof.runners.checkout.interpreter import Interpreter
from redproof.runners.guest import redirect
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


class RevisionCopy:
    def __init__(self, home: Path, checkout: Path) -> None:
        self.home, self.checkout = home, checkout
        self._place = Place(checkout, home)
        self.root = self._place.root
        self._modules, self._runs = home / "modules", 0
        self._modules.mkdir()
        call = f"\ninstall({str(home / 'settings')!a})\n"
        for name, source in {
            probe.HOOK: _source(hook.__file__) + call,
            hook.REDIRECT: _source(redirect.__file__),
            PROBE: _source(probe.__file__),
            "sitecustomize": _CUSTOMISE,
        }.items():
            (self._modules / f"{name}.py").write_text(source, "utf-8")

    def settle(self, interpreter: Interpreter, roots: Sequence[str]) -> None:
        """Once the copy's files are in place. `roots` are its folders to import from."""
        for link in filter(Path.is_symlink, list(self.root.rglob("*"))):
            if twin := self._place.twin(Path(os.path.realpath(link))):
                link.unlink()
                link.symlink_to(twin)
        remove(self.home / "env")
        self._roots = [str(self.root / root) for root in roots if (self.root / root).is_dir()]
        self._environment = made = Environment(
            self._place, (), interpreter, exact=True, roots=self._roots
        )
        self.python = made.python
        start = f"import sys; sys.path.append({str(self._modules)!a})\nimport {probe.HOOK}\n"
        (made.site / "redproof_check.pth").write_text(start)  # by name, after the redirection's

    def environment(self, log: Path | None = None, traced: Sequence[str] = ()) -> dict[str, str]:
        """All the variables. Until it is asked again, interpreters log to `log`."""
        places = (self._environment.hook, str(self.checkout), str(self.root), self._roots)
        settings = (*places, str(log or ""), [str(self.root / path) for path in traced])
        (self.home / "settings").write_bytes(marshal.dumps(settings, 2))
        variables = self._environment.variables()
        # One fixed order of sets could make a flaky repro look steady.
        variables["PYTHONHASHSEED"] = os.environ.get("PYTHONHASHSEED", "random")
        given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        moved = (self._environment.moved(os.path.abspath(entry)) for entry in given if entry)
        return variables | {"PYTHONPATH": os.pathsep.join([str(self._modules), *moved])}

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
        unset = (word for name in GIT_VARIABLES for word in ("-u", name))  # a Process inherits
        command = ["env", *unset, str(self.python), "-m", "pytest", *launch.arguments]
        with Process(command, cwd=self.root / launch.folder, env=env) as process:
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
        return text.replace(f"{self.root}{os.sep}", "")


def _source(file: str) -> str:
    return Path(file).read_text("utf-8")
