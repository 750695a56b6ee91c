"""`redproof repro new`: write a repro that holds no secret, and confirm that it still fails."""

import os
import platform
import subprocess
import sys
import tempfile
from dataclasses import replace
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import tomlkit

from redproof.fixtures.adapters.load import BUILT_IN
from redproof.fixtures.repro import Outcome, Repro, Result
from redproof.fixtures.repro.file import VERSION
from redproof.fixtures.repro.script import Table
from redproof.injectors.process.process import tail
from redproof.injectors.sweep import REPLAY_VARIABLE
from redproof.reports.cases.words import LABELS
from redproof.reports.exits import Exit, NoEvidenceError, UsageError
from redproof.runners.repro.capture.case_log import Capture
from redproof.runners.repro.capture.case_run import run_case
from redproof.runners.repro.carrying import carried
from redproof.runners.repro.invocation import Invocation
from redproof.runners.repro.playing import Player
from redproof.runners.repro.run import explain
from redproof.runners.repro.saving import save
from redproof.runners.repro.stating import is_the_failure, showing, stating
from redproof.runners.repro.titles import title as title_of

MAX_ENDINGS = 4
CHANCES = 10


def blank(invocation: Invocation, path: Path, title: str | None) -> Exit:
    form = tomlkit.parse((files(__package__) / "form.toml").read_text("utf-8"))
    head = _head(Player(invocation.chosen or "reference")) | ({"title": title} if title else {})
    form.update(invocation.clean(head))
    save(path, form.as_string())
    invocation.say(f"Wrote {path}. Fill it in, and run: {invocation.command('run', path)}")
    return Exit.HOLDS


def of_file(invocation: Invocation, source: Path, path: Path, title: str | None) -> Exit:
    original = invocation.load(source)
    player = invocation.player(original)
    head = _head(player)
    table = {"found": head.pop("found")} | original.table | ({"title": title} if title else {})
    if not invocation.uses_carried(original):
        table |= head | _carrying(player)
    return _confirm(invocation, Repro.parse(invocation.clean(table), path), player)


def of_recording(invocation: Invocation, capture: Capture, path: Path, title: str | None) -> Exit:
    invocation.chosen = invocation.chosen or "reference"
    player = Player(invocation.chosen)
    table = _head(player) | _carrying(player) | _ending_in(capture, capture.endings[0])
    table = invocation.clean(table | ({"title": title} if title else {}))
    try:
        invocation.permit(repro := Repro.parse(table, path))
    except UsageError:
        save(path, table)
        invocation.say(
            f"Wrote {path}, and did not play it. To go on: {invocation.command('run', path)}"
        )
        raise
    return _confirm(invocation, repro, player)


def of_case(invocation: Invocation, case: str, point: str, path: Path, title: str | None) -> Exit:
    """Its commands are the case's own, which have just run."""
    player = Player(invocation.chosen or "reference")
    run = run_case(case, point := point.removeprefix(f"{REPLAY_VARIABLE}="), player.name)
    judged, capture, name = run.judged, run.capture, run.judged.id.partition("::")[2]
    if run.result is not Result.FAILS or capture is None or judged.finding is None:
        why = judged.finding.happened if judged.finding else judged.note
        verdict = f" Its verdict is: {LABELS[judged.verdict]}. {why}" * (
            run.result is not Result.PASSES
        )
        raise NoEvidenceError(
            f"{name} did not fail on {player.name}, so there is no repro.{verdict}"
        )
    if point and point != capture.point:
        raise UsageError(
            f"{name} has no point {point}. Copy one from a replay line, such as cut:0."
        )
    head = _head(player) | _carrying(player)
    head["title"] = name  # until the failing step is known
    head["notes"] = f"Expected: {judged.finding.expected}. From the case {name}."
    head["promise"] = judged.promise
    try:
        table, failure = _as_steps(capture, head, player, path)
    except NoEvidenceError as why_not:
        invocation.say(f"The repro names the case, and has no steps of its own: {why_not}.")
        table = head | {"case": name, "point": capture.point or ""}
        failure = Outcome(Result.FAILS, judged.finding.happened, exchange=run.exchange)
    told = table if "step" in table else _ending_in(capture, {})
    table["title"] = title or title_of(player.target.name, told, judged.finding.happened)
    cleaned = invocation.clean(table)
    # What was masked in the steps, or in their files, may be what made it fail.
    is_same = all(cleaned.get(key) == table.get(key) for key in ("files", "model", "step"))
    return _confirm(invocation, Repro.parse(cleaned, path), player, failure if is_same else None)


def _as_steps(capture: Capture, head: Table, player: Player, path: Path) -> tuple[Table, Outcome]:
    """Steps that fail as the case did, and their failure. Raises NoEvidenceError."""
    if capture.lost:
        raise NoEvidenceError(f"no step can say {', '.join(capture.lost)}")
    problem, reference = "no step can make its assertion", Player("reference")
    for ending in capture.endings[:MAX_ENDINGS]:
        try:
            repro = Repro.parse(head | _ending_in(capture, ending), path)
        except UsageError as error:
            problem = str(error).rstrip(".")
            continue
        outcome = player.play(repro)
        is_same = outcome.result is Result.FAILS or repro.stated is None
        if not is_same or outcome.step != len(repro.steps) - 1:
            problem = f"played again as steps, it {outcome.result}. {outcome.message}".rstrip(". ")
            continue
        # The reference keeps every promise: what does not pass there is not what the case meant.
        control = (
            Result.PASSES if player.target is reference.target else reference.play(repro).result
        )
        if control is Result.PASSES:
            return stating(repro.table, outcome), replace(outcome, result=Result.FAILS)
        problem = f"as steps, on the reference runtime it {control}"
    raise NoEvidenceError(problem)


def _confirm(
    invocation: Invocation, repro: Repro, player: Player, outcome: Outcome | None = None
) -> Exit:
    """`outcome` is that of this very repro, if it has been played."""
    path, name = repro.path, player.target.name
    outcome = outcome or _failure(repro, player)
    if is_the_failure(repro, outcome):
        # What it sees may quote an input that is now masked, or a secret from elsewhere.
        table = showing(stating(repro.table, outcome), outcome.exchange)
        repro = Repro.parse(invocation.clean(table), path)
        if outcome.result is not Result.FAILS or repro.table.get("step") != table.get("step"):
            outcome = _failure(repro, player)
    save(path, repro.table)
    if outcome.result is Result.FAILS:
        invocation.say(f"Wrote {path}: {repro.head.title}")
        invocation.say(
            f"It still fails on {name}{', at' if repro.steps else ':'} {outcome.message}"
        )
        if repro.head.carried:
            _try_elsewhere(invocation, repro, player)
        following = invocation.command("shrink" if repro.steps else "run", path)
        invocation.say(f"Read it before you publish it. Next: {following}")
        return Exit.HOLDS
    if outcome.result is not Result.PASSES:
        explain(invocation, repro, outcome)
    invocation.say(f"Wrote {path}, but on {name} it {outcome.result}. Edit it until it fails.")
    return Exit.NO_EVIDENCE if outcome.result is Result.NO_VERDICT else Exit.FAILS


def _try_elsewhere(invocation: Invocation, repro: Repro, player: Player) -> None:
    """As its reader will: in an empty folder, without the variables that its target inherits."""
    env = {name: value for name, value in os.environ.items() if name not in player.target.inherit}
    command = [sys.executable, "-P", "-m", "redproof.runners", "repro", "run", "--allow-commands"]
    with tempfile.TemporaryDirectory(prefix="redproof-") as folder:
        save(Path(folder, "repro.toml"), repro.table)
        done = subprocess.run(
            [*command, "repro.toml"], cwd=folder, env=env, capture_output=True, errors="replace"
        )
    invocation.say(f"It carries these files of yours: {', '.join(repro.head.carried)}.")
    if f"it {Result.FAILS} in" in done.stdout.rstrip().rpartition("\n")[2]:
        invocation.say("With those alone, it also fails in an empty folder.")
        return
    unset = [name for name in player.target.inherit if name in os.environ]
    needs = "".join(f", such as {name} in the environment" for name in unset[:1])
    said = tail(invocation.redactor.text(done.stdout or done.stderr.rstrip().rpartition("\n")[2]))
    invocation.say(f"They are not enough. Say in `notes` what else its reader needs{needs}.{said}")


def _failure(repro: Repro, player: Player) -> Outcome:
    """The first run that does not pass, or else the last: it may fail only now and then."""
    for _ in range(CHANCES):
        if (outcome := player.play(repro)).result is not Result.PASSES:
            break
    return outcome


def _ending_in(capture: Capture, ending: Table) -> Table:
    return capture.table | {"step": _unnamed([*capture.table["step"], ending])}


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


def _carrying(player: Player) -> Table:
    return {"carried": {} if player.name.lower() in BUILT_IN else carried(Path(player.name))}


def _head(player: Player) -> Table:
    name, target = player.name, player.target
    if name.lower() not in BUILT_IN:
        relative = Path(os.path.relpath(name))
        name = relative.name if ".." in relative.parts else relative.as_posix()
    found = {
        "target": target.name,
        "release": target.version,
        "redproof": version("redproof"),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
    return {"version": VERSION, "target": name, "found": {k: v for k, v in found.items() if v}}
