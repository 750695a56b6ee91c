"""`[tool.redproof]`, over whatever `[tool.mutmut]` already says."""

import configparser
import contextlib
import re
import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from redproof.fixtures.tomlfile import convert, read_toml
from redproof.reports.exits import UsageError
from redproof.runners.mutation.mutants.recipe import KINDS, Operators, Recipe, is_of_kind

Text = Annotated[str, Meta(pattern=r"\S")]


class Named(Struct, frozen=True, forbid_unknown_fields=True):
    file: Text
    find: Text
    replace: str
    tests: Annotated[list[Text], Meta(min_length=1)]
    name: str = ""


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
    baseline: Text = "redproof-baseline.toml"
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
    test_files: list[str]
    pytest_args: list[str]
    recipe: Recipe
    fail_under: str | None
    jobs: int | None
    baseline: str
    named: list[Named]
    waivers: list[Waiver]


def read_settings(root: Path) -> Settings:
    path = root / "pyproject.toml"
    document = read_toml(path) if path.exists() else {}
    path = Path(path.name)
    tools = convert(document.get("tool", {}), dict[str, Any], path, "tool")
    _refuse_misplaced(document, path)
    ours = convert(tools.get("redproof", {}), _Table, path, "tool.redproof")
    theirs = convert(tools.get("mutmut", {}), _Mutmut, path, "tool.mutmut")
    arguments = theirs.pytest_add_cli_args + theirs.pytest_add_cli_args_test_selection
    # Unlike paths among the arguments, these give way to paths on the command line.
    tests = ours.tests or _listed(theirs.tests_dir)
    for test in tests:
        if not (root / test).exists():
            raise UsageError(f"{path}: the tests at {test} do not exist. Correct the path.")
    return Settings(
        ours.paths or _listed(theirs.source_paths or theirs.paths_to_mutate),
        theirs.only_mutate,
        ours.exclude + theirs.do_not_mutate,
        _test_file_patterns(root, tools),
        (ours.pytest_args or arguments)
        + (["-o", f"testpaths={shlex.join(tests)}"] if tests else []),
        _recipe(ours, theirs, path),
        None if ours.fail_under is None else str(ours.fail_under).removesuffix(".0"),
        ours.jobs,
        ours.baseline,
        _named(root, ours),
        ours.waivers,
    )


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
    return [part.strip() for part in re.split("[,:]", value)] if isinstance(value, str) else value


def _recipe(ours: _Table, theirs: _Mutmut, path: Path) -> Recipe:
    if ours.operators.lower() not in ("all", "mutmut"):
        raise UsageError(f'{path}: tool.redproof.operators: write "all" or "mutmut".')
    disabled = [kind.lower() for kind in ours.disable + theirs.disable_mutation_types]
    for kind in disabled:
        if not any(is_of_kind(known, [kind]) for known in KINDS):
            raise UsageError(
                f"{path}: no operator `{kind}` to disable. There are: {', '.join(KINDS)}."
            )
    for pattern in theirs.do_not_mutate_patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            raise UsageError(f"{path}: do_not_mutate_patterns: `{pattern}`: {error}.") from None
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


def _test_file_patterns(root: Path, tools: dict[str, Any]) -> list[str]:
    """pytest's `python_files`. If its settings are broken, pytest itself will say so."""
    values: list[object] = []
    with contextlib.suppress(AttributeError, KeyError):
        values.append(tools["pytest"].get("ini_options", tools["pytest"])["python_files"])
    with contextlib.suppress(configparser.Error, UnicodeError):
        parser = configparser.RawConfigParser(strict=False)
        parser.read([root / name for name in ("pytest.ini", "tox.ini", "setup.cfg")], "utf-8-sig")
        values += (parser.get(s, "python_files", fallback="") for s in ("pytest", "tool:pytest"))
    words = (value if isinstance(value, list) else str(value).split() for value in values)
    return [str(word) for some in words for word in some if word != "*.py"]
