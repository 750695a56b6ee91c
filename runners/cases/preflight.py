"""Before any promise is called broken, make sure that the target is wired up at all."""

import re
from pathlib import Path

from redproof.fixtures.adapters import Can, RefusedError, Target, TargetError
from redproof.fixtures.trial import Trial
from redproof.injectors.process.process import tail
from redproof.reports.exits import NoEvidenceError, UsageError


def case_files(cases: Path) -> dict[str, Path]:
    """Each case's name, without its parameters, and the file that holds it."""
    files = {path.stem: path for path in cases.glob("repros/*.toml")}
    for path in cases.rglob("test_*.py"):
        files |= dict.fromkeys(re.findall(r"^def (test_\w+)", path.read_text("utf-8"), re.M), path)
    return files


def check_known(target: Target, cases: Path) -> None:
    names = case_files(cases)
    for known in target.known:
        if known.case.partition("[")[0] not in names:
            raise UsageError(f"{target.name}: the known failure {known.case!r} is not a case.")


def check_wiring(target: Target, folder: Path) -> None:
    if target.adapter is None:
        return
    trial = Trial(target, folder)
    try:
        with trial:
            problem = _problem(trial)
    except (AssertionError, RefusedError, TargetError) as error:
        problem = str(error)
    except (Exception, SystemExit) as error:
        problem = f"its adapter raised {error!r}"
    if problem:
        log = folder / "target.log"
        output = tail(log.read_bytes().decode(errors="replace")) if log.exists() else ""
        raise NoEvidenceError(
            f"{target.name} cannot do an ordinary task, so no case could judge it: "
            f"{problem.removesuffix(output)}{output}\nIts files are in {folder}."
        )


def _problem(trial: Trial) -> str | None:
    status = trial.wait(trial.submit())
    if not trial.model.requests:
        return (
            f"it never asked the fake provider, and its task was {status.state}. Set its base URL"
        )
    request, target = trial.model.requests[0], trial.target
    tools = (target.tools.write, target.tools.read, target.tools.shell, target.tools.finish)
    # One that offers no tools may describe them in its prompt.
    if request.tools and (absent := [t[0] for t in tools if t and t[0] not in request.tools]):
        return f"it has no tool `{absent[0]}`. Set `tools` from: {', '.join(request.tools)}"
    if Can.STREAM in target.can and not request.stream:
        return "it claims `stream`, and asked for no stream"
    if Can.CHAT_COMPLETIONS in target.can and request.protocol != "chat":
        return f"it claims `chat_completions`, and speaks `{request.protocol}`"
    trial.ordinary()
    return None
