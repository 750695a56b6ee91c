"""`[tool.redproof]`, over whatever the settings of mutmut already say."""

import configparser
import re
import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from redproof.fixtures.tomlfile import convert, read_toml
from redproof.reports.exits import UsageError
from redproof.runners.checkout.configuration import read_bytes
from redproof.runners.mutation.mutants.named import Named, Text
from redproof.runners.mutation.mutants.recipe import KINDS, Operators, Recipe, is_of_kind

_MOOT = ("also_copy",)
"""Settings of mutmut that ask for what happens anyway."""


class Waiver(Struct, frozen=True, forbid_unknown_fields=True):
    id: Text
    reason: Text


class _NamedFile(Struct, forbid_unknown_fields=True):
    version: Literal[1] = 1
    named: list[Named] = []


class _Table(Struct, forbid_unknown_fields=True):
    version: Literal[1] = 1
    paths: list[Text] = []
    exclude: list[Text] = []
    tests: list[Text] = []
    pytest_args: list[str] = []
    operators: str = "all"
    disable: list[str] = []
    fail_under: Annotated[float, Meta(ge=0, le=100)] | None = None
    jobs: Annotated[int, Meta(ge=1)] | None = None
    baseline: Text | None = None
    named: list[Named] = []
    named_file: Text | None = None
    waivers: list[Waiver] = []
    verify: dict[str, Any] = {}


class _Mutmut(Struct):
    """The keys that say what to mutate and which tests to run. mutmut 2 had text for lists."""

    source_paths: list[str] | str = []
    paths_to_mutate: list[str] | str = []
    only_mutate: list[str] = []
    do_not_mutate: list[str] = []
    do_not_mutate_patterns: list[str] = []
    disable_mutation_types: list[str] = []
    pytest_add_cli_args: list[str] = []
    pytest_add_cli_args_test_selection: list[str] = []
    tests_dir: list[str] | str = []


@dataclass(frozen=True)
class Settings:
    paths: list[str]
    only: list[str]
    exclude: list[str]
    pytest_args: list[str]
    recipe: Recipe
    fail_under: str | None
    jobs: int | None
    baseline: str | None
    named: list[Named]
    waivers: list[Waiver]
    notes: list[str]
    """Settings of mutmut that are not honoured."""


def read_settings(root: Path) -> Settings:
    path = root / "pyproject.toml"
    document = read_toml(path) if path.exists() else {}
    path = Path(path.name)
    tools = convert(document.get("tool", {}), dict[str, Any], path, "tool")
    _refuse_misplaced(document, path)
    ours = convert(tools.get("redproof", {}), _Table, path, "tool.redproof")
    their_path, heading, table = _mutmuts(root, tools)
    theirs = convert(table, _Mutmut, their_path, heading)
    unread = [key for key in table if key not in (*_Mutmut.__struct_fields__, *_MOOT)]
    arguments = theirs.pytest_add_cli_args + theirs.pytest_add_cli_args_test_selection
    # Unlike paths among the arguments, these give way to paths on the command line.
    tests = ours.tests or _listed(theirs.tests_dir)
    for test in tests:
        if not (root / test).exists():
            file = path if ours.tests else their_path
            raise UsageError(f"{file}: the tests at {test} do not exist. Correct the path.")
    return Settings(
        ours.paths or _listed(theirs.source_paths or theirs.paths_to_mutate),
        theirs.only_mutate,
        ours.exclude + theirs.do_not_mutate,
        (ours.pytest_args or arguments)
        + (["-o", f"testpaths={shlex.join(tests)}"] if tests else []),
        _recipe(ours, theirs, path, their_path),
        None if ours.fail_under is None else str(ours.fail_under).removesuffix(".0"),
        ours.jobs,
        ours.baseline,
        _named(root, ours),
        ours.waivers,
        [f"Not honoured, of [{heading}] in {their_path}: {', '.join(unread)}."] if unread else [],
    )


def _mutmuts(root: Path, tools: dict[str, Any]) -> tuple[Path, str, Any]:
    """Its file, heading and table. Like mutmut, this reads only the first that there is."""
    if "mutmut" in tools:
        return Path("pyproject.toml"), "tool.mutmut", tools["mutmut"]
    path, parser = Path("setup.cfg"), configparser.RawConfigParser()
    data, table = read_bytes(root / path), {}
    if b"[mutmut]" in data.lower():
        try:
            parser.read_file(data.decode("utf-8-sig").splitlines(), str(path))
        except (configparser.Error, UnicodeError) as error:
            raise UsageError(f"{path}: cannot be read: {' '.join(str(error).split())}") from None
    for section in parser.sections():
        for key, text in parser.items(section) if section.lower() == "mutmut" else ():
            lines = [line for line in text.replace("%%", "%").split("\n") if line]
            is_text = key in ("source_paths", "paths_to_mutate", "tests_dir") and len(lines) == 1
            table[key] = lines[0] if is_text else lines
    return path, "mutmut", table


def _refuse_misplaced(document: dict[str, Any], path: Path) -> None:
    """Settings under a nearly right heading would be silently ignored."""
    headings = [
        *document,
        *(f"{k}.{inner}" for k, v in document.items() if isinstance(v, dict) for inner in v),
    ]
    for heading in headings:
        plain = re.sub("[-_]", "", heading.lower())
        if heading != "tool.redproof" and plain in ("redproof", "tool.redproof", "tools.redproof"):
            raise UsageError(f"{path}: [{heading}] is not read. Write [tool.redproof].")


def _listed(value: list[str] | str) -> list[str]:
    return re.findall(r"[^\s,:](?:[^,:]*[^\s,:])?", value) if isinstance(value, str) else value


def _recipe(ours: _Table, theirs: _Mutmut, path: Path, their_path: Path) -> Recipe:
    if ours.operators.lower() not in [each.value for each in Operators]:
        choices = '"all" or "mutmut", or "all+wording"'
        raise UsageError(f"{path}: tool.redproof.operators: write {choices}.")
    disabled = [kind.lower() for kind in ours.disable + theirs.disable_mutation_types]
    for kind in disabled:
        if not any(is_of_kind(known, [kind]) for known in KINDS):
            file = path if kind in map(str.lower, ours.disable) else their_path
            raise UsageError(
                f"{file}: no operator `{kind}` to disable. There are: {', '.join(KINDS)}."
            )
    for pattern in theirs.do_not_mutate_patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            place = f"{their_path}: do_not_mutate_patterns"
            raise UsageError(f"{place}: `{pattern}`: {error}.") from None
    operators = Operators(ours.operators.lower())
    return Recipe(operators, tuple(disabled), tuple(theirs.do_not_mutate_patterns))


def _named(root: Path, ours: _Table) -> list[Named]:
    named = list(ours.named)
    if ours.named_file:
        named += convert(read_toml(root / ours.named_file), _NamedFile, Path(ours.named_file)).named
    for name, times in Counter(entry.name for entry in named if entry.name).items():
        if times > 1:
            raise UsageError(f"{times} named mutants are called `{name}`. Give each its own name.")
    return named
