"""`redproof repro new`: write a repro that holds no secret, and confirm that it still fails."""

import os
import platform
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import tomlkit

from redproof.fixtures.adapters import Target
from redproof.fixtures.adapters.load import BUILT_IN, load_target
from redproof.fixtures.repro import Outcome, Repro, Result, play
from redproof.fixtures.repro.file import VERSION
from redproof.fixtures.repro.script import Table
from redproof.reports.exits import Exit, NoEvidenceError, UsageError
from redproof.runners.repro.capture.case_log import Capture
from redproof.runners.repro.desk import Desk, is_the_failure, save, stating
from redproof.runners.repro.run import explain
from redproof.runners.repro.sources import from_case

MAX_ENDINGS = 8
CHANCES = 10


def blank(desk: Desk, path: Path, title: str | None) -> Exit:
    form = tomlkit.parse((files(__package__) / "form.toml").read_text("utf-8"))
    name = desk.chosen or "reference"
    head = _head(load_target(name), name) | ({"title": title} if title else {})
    form.update(desk.clean(head))
    save(path, form.as_string())
    desk.say(f"Wrote {path}. Fill it in, and run: {desk.command('run', path)}")
    return Exit.HOLDS


def of_file(desk: Desk, source: Path, path: Path, title: str | None) -> Exit:
    original = desk.load(source)
    target = desk.target(original)
    table = original.table | ({"title": title} if title else {})
    table.setdefault("found", _head(target, "")["found"])
    return _confirm(desk, Repro.parse(desk.clean(table), path), target)


def of_recording(desk: Desk, capture: Capture, path: Path, title: str | None) -> Exit:
    name = desk.chosen or "reference"
    target = load_target(name)
    table = desk.clean(_table(capture, capture.endings[0], _head(target, name), title))
    desk.chosen = name
    try:
        desk.permit(repro := Repro.parse(table, path))
    except UsageError:
        save(path, table)
        desk.say(f"Wrote {path}, and did not play it. To go on: {desk.command('run', path)}")
        raise
    return _confirm(desk, repro, target)


def of_case(desk: Desk, case: str, point: str | None, path: Path, title: str | None) -> Exit:
    """Its commands are the case's own, which have just run."""
    name = desk.chosen or "reference"
    target = load_target(name)
    capture, problems = from_case(case, point, name), ["no step can make its assertion"]

    def failing(endings: list[Table]) -> Iterator[Repro]:
        for ending in endings[:MAX_ENDINGS]:
            try:
                repro = Repro.parse(_table(capture, ending, _head(target, name), title), path)
            except UsageError as error:
                problems.append(str(error))
                continue
            outcome = play(repro, target)
            same = outcome.result is Result.FAILS or repro.stated is None
            if same and outcome.step == len(repro.steps) - 1:
                yield Repro.parse(stating(repro.table, outcome), path)
            else:
                problems.append(f"played again, it {outcome.result}. {outcome.message}")

    # The reference keeps every promise: what fails there too is not what the case meant.
    repro, reference = None, load_target("reference")
    for each in failing(capture.endings):
        result = Result.NO_VERDICT if target is reference else play(each, reference).result
        if result is Result.PASSES:
            return _confirm(desk, Repro.parse(desk.clean(each.table), path), target)
        problems.append(f"on the reference runtime it {result}")
        repro = repro or (each if result is Result.NO_VERDICT else None)
    if repro is None:
        lost = f" It uses {', '.join(capture.lost)}, which no step can say." * bool(capture.lost)
        raise NoEvidenceError(
            f"{case} fails, but not as a repro: {problems[-1].rstrip('. ')}.{lost} "
            "Report the case itself, with its rerun line."
        )
    desk.say("It was not seen to pass on another target. Check its last step.")
    return _confirm(desk, Repro.parse(desk.clean(repro.table), path), target)


def _confirm(desk: Desk, repro: Repro, target: Target) -> Exit:
    outcome = _failure(repro, target)
    if is_the_failure(repro, outcome):
        # What it sees may quote an input that is now masked, or a secret from elsewhere.
        repro = Repro.parse(desk.clean(stating(repro.table, outcome)), repro.path)
        outcome = _failure(repro, target)
    save(repro.path, repro.table)
    if outcome.result is Result.FAILS:
        desk.say(f"Wrote {repro.path}. It still fails on {target.name}, at {outcome.message}")
        desk.say(f"Read it before you publish it. Next: {desk.command('shrink', repro.path)}")
        return Exit.HOLDS
    if outcome.result is not Result.PASSES:
        explain(desk, repro, outcome)
    desk.say(
        f"Wrote {repro.path}, but on {target.name} it {outcome.result}. Edit it until it fails."
    )
    return Exit.NO_EVIDENCE if outcome.result is Result.NO_VERDICT else Exit.FAILS


def _failure(repro: Repro, target: Target) -> Outcome:
    """The first run that does not pass, or else the last: it may fail only now and then."""
    for _ in range(CHANCES):
        if (outcome := play(repro, target)).result is not Result.PASSES:
            break
    return outcome


def _table(capture: Capture, ending: Table, head: Table, title: str | None) -> Table:
    table = head | capture.table | {"step": _unnamed([*capture.table["step"], ending])}
    return table | ({"title": title} if title else {})


def _unnamed(steps: list[Table]) -> list[Table]:
    """A step that is about the latest task need not name it."""
    steps, latest, needed, givers = [dict(step) for step in steps], None, set(), []
    for step in steps:
        key = {"submit": "task", "flow": "task", "resume": "as"}.get(step.get("do", ""), "")
        if key != "task" and "task" in step:
            needed |= {step["task"]} - {latest}
            if step["task"] == latest:
                del step["task"]
        if key in step:
            latest = step[key]
            givers.append((step, key))
    for step, key in givers:
        if step[key] not in needed:
            del step[key]
    return steps


def _head(target: Target, name: str) -> Table:
    if name.lower() not in BUILT_IN:
        relative = Path(os.path.relpath(name or "."))
        name = relative.name if ".." in relative.parts else relative.as_posix()
    found = {
        "target": target.name,
        "release": target.version,
        "redproof": version("redproof"),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
    return {"version": VERSION, "target": name, "found": {k: v for k, v in found.items() if v}}
