"""The Python that the wheel ships, and that the mutation gate never looked at.

The gate's report does not list a file that has no mutants. So the gate is asked about those that it
lacks, in a folder that holds them alone.
"""

import ast
import json
from collections.abc import Callable, Collection

import tomlkit

from redproof.reports.receipt.model import Result
from redproof.reports.wording import some
from redproof.runners.checkout.configuration import PytestSettings, value_at
from redproof.runners.checkout.files import matches
from redproof.runners.checkout.scope import Classifier, Kind
from redproof.runners.verify.release import Release
from redproof.runners.verify.work import Ran, Work

_NOT_WRITTEN = (Kind.GENERATED, Kind.TEMPLATE, Kind.DJANGO)
_CONTROL = "control.py"  # it has a mutant, so a report without it is no answer


def judge_unmutated(
    release: Release, work: Work, mutated: Collection[str], gate: Callable[..., Ran]
) -> None:
    """`mutated` are the files in the gate's report. `gate` runs it in a folder, with arguments."""
    wheel, shipped = release.wheel, work.folder / "shipped"
    for file, code in wheel.code.items():
        (shipped / file).parent.mkdir(parents=True, exist_ok=True)
        (shipped / file).write_bytes(code)
    pytest = PytestSettings.find(release.snapshot.root)
    kinds = Classifier(shipped, wheel.code, pytest).kinds(sorted(wheel.code))
    groups: dict[str, list[str]] = {"generated": [], "waived": [], "missed": []}
    for file, kind in kinds.items():
        source = wheel.source_of(file)
        if kind is Kind.TEST or source in mutated or _is_idle(wheel.tree(file)):
            continue
        waived = matches(source or file, release.settings.unmutated)
        groups["generated" if kind in _NOT_WRITTEN else "waived" if waived else "missed"].append(
            file
        )
    if groups["generated"]:
        work.notes.append(f"Shipped, and not mutated as generated: {some(groups['generated'])}.")
    if groups["waived"]:
        work.notes.append(f"Shipped, and listed in `unmutated`: {some(groups['waived'])}.")
    for file in _with_mutants(release, work, groups["missed"], gate) if groups["missed"] else ():
        work.find(
            f"{wheel.source_of(file) or file} is shipped, and the gate never looked at it. Bring "
            "it into the gate's scope, or list it in `unmutated`.",
            Result.EMPTY,
        )


def _is_idle(tree: ast.Module) -> bool:
    """Spares the question for most `__init__.py` files."""
    statements = tree.body[ast.get_docstring(tree) is not None :]
    return all(isinstance(each, ast.Import | ast.ImportFrom) for each in statements)


def _with_mutants(
    release: Release, work: Work, files: list[str], gate: Callable[..., Ran]
) -> list[str]:
    folder = work.folder / "asked"
    folder.mkdir()
    names = {f"shipped{number}.py": file for number, file in enumerate(files)}
    for name, file in names.items():
        (folder / name).write_bytes(release.wheel.code[file])
    theirs = value_at(release.document, "tool.redproof") or {}
    ours = {key: theirs[key] for key in ("operators", "disable") if key in theirs}
    texts = {
        _CONTROL: "def add(a, b):\n    return a + b\n",
        "test_nothing.py": "def test_nothing():\n    pass\n",
        "pytest.ini": "[pytest]\n",
        "pyproject.toml": tomlkit.dumps({"tool": {"redproof": ours}}),
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    ran = gate(folder, _CONTROL, *names, "--reach-only", "--jobs=1", "--out=out")
    report = folder / "out/mutation.json"
    found = json.loads(report.read_bytes())["files"] if report.exists() else {}
    if _CONTROL not in found:
        raise work.stop(f"The gate could not be asked about {some(files)}.{ran.tail}", Result.EMPTY)
    return [file for name, file in names.items() if name in found]
