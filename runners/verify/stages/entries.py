"""Start each script and `python -m` entry, far from the sources and without the tests' tools.

Load every other entry point. One that declares extras gets an environment with those.
"""

from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import EntryPoint
from typing import NamedTuple

from packaging.utils import canonicalize_name

from redproof.reports.receipt.model import Result
from redproof.runners.verify.environment import CleanEnvironment
from redproof.runners.verify.inside import load
from redproof.runners.verify.release import Release
from redproof.runners.verify.work import AbsentError, Work

_MODULE = "python -m "


class _Needs(NamedTuple):
    extras: tuple[str, ...] = ()
    pytest: bool = False


def entry_points(release: Release, work: Work) -> None:
    wheel, given = release.wheel, release.settings.entry_points
    for each in wheel.entry_points:
        if not each.pattern.match(each.value):
            raise work.stop(f"{_shown(each)} is not of the form `module:name`.")
    found = [*wheel.scripts, *(_MODULE + name for name in wheel.runnable)]
    entries: dict[_Needs, list[str | EntryPoint]] = defaultdict(list)
    for entry in dict.fromkeys([*found, *given]):
        entries[_Needs(_extras_of(entry, release))].append(entry)
    for each in wheel.entry_points:
        if each.group != "console_scripts":
            entries[_Needs(tuple(each.extras), each.group == "pytest11")].append(each)
    if not entries:
        raise AbsentError("no entry points")
    work.counts["passed"] = 0
    for number, (needs, some) in enumerate(entries.items()):
        environment = release.environment
        if needs.extras:
            for extra in set(map(canonicalize_name, needs.extras)) - set(wheel.extras):
                raise work.stop(f"An entry point needs the extra `{extra}`, which the wheel lacks.")
            environment = CleanEnvironment(
                work.folder / f"env{number}", wheel, release.settings.env
            )
            release.install(environment, work, needs.extras)
        with release.with_tools(work, *["pytest"] * needs.pytest, to=environment):
            for one in some:
                problems = list(_problems(one, release, environment, work))
                work.counts["passed"] += not problems
                for problem in problems:
                    work.find(*problem)


def _extras_of(entry: str, release: Release) -> tuple[str, ...]:
    """`python -m` needs what the scripts from that very module do."""
    scripts = release.wheel.entry_points.select(group="console_scripts")
    named = (each for each in scripts if entry in (each.name, _MODULE + each.module))
    return min((tuple(each.extras) for each in named), default=())


def _problems(
    entry: str | EntryPoint, release: Release, environment: CleanEnvironment, work: Work
) -> Iterator[tuple[str, Result]]:
    python, given = str(environment.python), release.settings.entry_points
    if not isinstance(entry, str):
        tops = sorted({name.partition(".")[0] for name in release.wheel.modules})
        command = [python, "-P", load.__file__, entry.value, *tops]
        if (ran := work.run(command, work.empty, environment.variables)).code:
            yield f"{_shown(entry)} cannot be loaded.{ran.tail}", Result.FAILED
        return
    arguments = given.get(entry, ["--help"])
    if entry.startswith(_MODULE):
        command = [python, "-m", entry.removeprefix(_MODULE)]
    else:
        command = [str(environment.python.with_name(entry))]
    ran = work.run([*command, *arguments], work.empty, environment.variables)
    shown = f"`{' '.join([entry, *arguments])}`"
    hint = "" if entry in given else " Other arguments can be set in `entry_points`."
    if "ModuleNotFoundError" in ran.output:
        hint = " A script that needs an extra declares it, as in `app.cli:main [extra]`."
    if ran.code:
        yield f"{shown} exited with {ran.code}.{hint}{ran.tail}", Result.FAILED
    elif not ran.output.strip() and entry not in given:
        yield f"{shown} printed nothing. Is its main function called?{hint}", Result.EMPTY


def _shown(entry: EntryPoint) -> str:
    return f"The entry point `{entry.name} = {entry.value}` of {entry.group}"
