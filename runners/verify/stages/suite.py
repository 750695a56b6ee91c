"""Run pytest against the installed wheel, and judge by what our plugin logged inside it."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from redproof.reports.receipt.model import Result
from redproof.reports.wording import some
from redproof.runners.checkout.files import matches, of_tests
from redproof.runners.verify.imports import undeclared
from redproof.runners.verify.pins import Pins
from redproof.runners.verify.release import Release
from redproof.runners.verify.wheel import imported
from redproof.runners.verify.work import Ran, Work

LOG_VARIABLE = "REDPROOF_PYTEST_LOG"
_PLUGIN = "redproof_pytest_log"
_ANY_PROJECTS = ("*.py", ".*", "README*", "pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")
_NO_TESTS = 5  # pytest's exit code
_ORDER = ("passed", "failed", "skipped", "skipped_files", "xfailed", "xpassed", "deselected")


class PytestLog(msgspec.Struct):
    """Of one pytest process."""

    worker: bool
    finished: bool = False
    counts: dict[str, int] = {}
    collected: int = 0
    ended: int = 0
    modules: dict[str, str] = {}


class Observed(NamedTuple):
    ran: Ran
    logs: list[PytestLog]
    used_the_wheel: bool


def tests(release: Release, work: Work) -> None:
    run_pytest(release, work, release.settings.pytest_args)


def run_pytest(release: Release, work: Work, arguments: Sequence[str]) -> None:
    command = [str(release.environment.python), "-m", "pytest", "-p", _PLUGIN, *arguments]
    with release.with_tools(work, *release.test_tools) as installed:
        observed = observe(release, work, command, release.tree(work), {})
    judge_tests(work, observed)
    for problem in undeclared(release.wheel, installed, release.settings.optional_imports):
        work.find(problem)
    if work.counts["passed"] and not observed.used_the_wheel:
        work.find("No test imported the installed wheel.", Result.EMPTY)


def observe(
    release: Release, work: Work, command: Sequence[str], tree: Path, env: Mapping[str, str]
) -> Observed:
    """Run a command in a copy of the sources, and see that the wheel is what it imports."""
    environment = release.environment
    pins = Pins(environment, tree, release.snapshot.digests)
    folder, mark = work.folder / "pytest_log", work.folder / "imported"
    folder.mkdir()
    (folder / "swaps").write_text(json.dumps(pins.swaps))
    watched = {str(tree / source) for source in _named_data(release)}
    (opened := folder / "opened").touch()
    info = Path(f"{_PLUGIN}-1.dist-info")
    plugin = {
        Path(f"{_PLUGIN}.py"): (Path(__file__).parents[1] / "inside/pytest_log.py").read_text(
            "utf-8"
        ),
        info / "METADATA": f"Metadata-Version: 2.1\nName: {_PLUGIN}\nVersion: 1\n",
        info / "entry_points.txt": f"[pytest11]\n{_PLUGIN} = {_PLUGIN}\n",
    }
    variables = {**environment.variables, LOG_VARIABLE: str(folder), **env}
    with environment.holding(plugin), pins.to_wheel(mark, watched, opened):
        ran = work.run(command, tree, variables)
    logs = [
        msgspec.convert(json.loads(path.read_bytes()), PytestLog) for path in folder.glob("*.json")
    ]
    loaded = {pair for log in logs for pair in log.modules.items()}
    _judge_imports(release, work, tree, pins, loaded)
    words = os.fsdecode(opened.read_bytes()).split("\0")
    for path, code in sorted(dict(zip(words[::2], words[1::2], strict=False)).items()):
        work.find(
            f"{Path(code).relative_to(environment.site)} opened {Path(path).relative_to(tree)} in "
            "the sources, which users will not have. Ship it and find it from the module, or list "
            "it in `unshipped`."
        )
    installed = {str(environment.site / file) for file in release.wheel.modules.values()}
    if proved := installed.intersection(file for _, file in loaded):
        work.notes.append(f"Modules that pytest loaded from the installed wheel: {len(proved)}.")
    return Observed(ran, logs, bool(proved) or mark.exists())


def _named_data(release: Release) -> list[str]:
    """The sources that the shipped code would find by itself, less those that any project has.

    It spells their whole path, or computes their name in a folder that it spells and no test does.
    """
    sources, strings = release.snapshot.digests, release.wheel.strings.keys()

    def is_named(*parts: str) -> bool:
        folders = set(parts[:-1])
        is_its_own = bool(folders) and release.strings_of_tests.isdisjoint(parts)
        return folders <= strings and (parts[-1] in strings or is_its_own)

    return [
        source
        for source in sources.keys() - of_tests(sources)
        if is_named(*source.split("/"))
        and not matches(source, [*_ANY_PROJECTS, *release.settings.unshipped])
    ]


def _judge_imports(
    release: Release, work: Work, tree: Path, pins: Pins, loaded: set[tuple[str, str]]
) -> None:
    wheel = release.wheel
    local = {name: Path(f).relative_to(tree) for name, f in loaded if Path(f).is_relative_to(tree)}
    left_out = set(wheel.left_out(release.settings.unshipped))
    for name, source in sorted(local.items()):
        if name in wheel.modules or str(tree / source) in pins.swaps:
            work.find(f"`{name}` was loaded from {source}, and not from the installed wheel.")
        elif source.as_posix() in left_out:
            work.find(f"`{name}` was loaded from {source}, and is missing from the wheel.")
    shipped = {name.partition(".")[0] for name in wheel.modules}
    if strays := {name.partition(".")[0] for name in local} - shipped:
        uses = {(n, file) for file, node in wheel.nodes() for n in imported(node) if n in strays}
        for name, file in sorted(uses):
            work.find(f"{file} imports `{name}`, which is in the sources but not in the wheel.")
    if altered := release.environment.altered():
        work.find(f"It changed the installed wheel: {some(altered)}.")


def judge_tests(work: Work, observed: Observed) -> None:
    ran, logs, _ = observed
    runs = [log for log in logs if not log.worker]
    counts = sum((Counter(run.counts) for run in runs), Counter[str]())
    # Only xdist's workers know, and each of them knows all.
    counts["deselected"] += max(
        (t.counts.get("deselected", 0) for t in logs if t.worker), default=0
    )
    work.counts = {name: counts[name] for name in _ORDER if counts[name] or name == "passed"}
    if ran.code not in (0, _NO_TESTS) or counts["failed"]:
        what = (
            f"It exited with {ran.code}." if ran.code else "A test failed, though it exited with 0."
        )
        missing = "ModuleNotFoundError" in ran.output
        hint = " If the tests need a package, list it in `requirements`." if missing else ""
        work.find(f"{what}{hint}{ran.tail}")
    elif not (runs and all(run.finished for run in runs)):
        work.find(f"pytest ended before it finished its run.{ran.tail}")
    elif not counts["passed"]:
        work.find("No test passed: a test that is skipped or not run proves nothing.", Result.EMPTY)
    elif unfinished := sum(max(0, run.collected - run.ended) for run in runs):
        work.counts["not_run"] = unfinished
        work.find(f"pytest stopped before it had run all the tests.{ran.tail}")
    elif ran.code:
        work.find(f"It exited with {ran.code}.{ran.tail}")
