"""Run `redproof mutate --reach-only` with no settings on eight projects of different sorts.

Each run must give a result, and take every file of the package that its maintainers ship.
Usage: python benchmarks/projects.py WORK_FOLDER [NAME...]
"""

import json
import sys
from pathlib import Path
from typing import NamedTuple

from subjects import CHECKOUT, Workspace, our_report, statuses, timed


class Project(NamedTuple):
    name: str
    version: str
    sort: str
    package: str
    """The folder that its maintainers ship."""
    needs: tuple[str, ...] = ()


PROJECTS = (
    Project(
        "djangorestframework-simplejwt",
        "5.5.1",
        "Django",
        "rest_framework_simplejwt",
        ("django<6", "djangorestframework", "pyjwt[crypto]<2.11", "pytest-django", "python-jose"),
    ),
    Project(
        "fastapi-users",
        "15.0.5",
        "FastAPI",
        "fastapi_users",
        ("asgi-lifespan", "httpx-oauth", "pytest-asyncio", "pytest-mock", "redis"),
    ),
    Project("numpy-financial", "1.0.0", "numpy", "numpy_financial", ("numpy<2",)),
    Project("langgraph-swarm", "0.1.0", "agent framework", "langgraph_swarm", ("langchain",)),
    Project("pyjwt", "2.15.1", "cryptography", "jwt", ("cryptography",)),
    Project("structlog", "26.1.0", "logging", "src", ("pytest-asyncio", "time-machine")),
    Project("python-dotenv", "1.2.5", "command line", "src", ("click",)),
    Project("h11", "0.16.0", "protocol", "h11"),
)
_NOT_WRITTEN_BY_HAND = {"migrations", "_version.py"}


def main(folder: str, *names: str) -> int:
    workspace, failed = Workspace(Path(folder)), False
    print("| Project | Sort | Files | Missed | Extra | Mutants | Never covered | Seconds |")
    print("|---|---|---|---|---|---|---|---|")
    for project in (each for each in PROJECTS if each.name in names or not names):
        root = workspace.unpacked(project.name, project.version)
        programs = workspace.environment(
            project.name, str(CHECKOUT), *project.needs, "-e", str(root)
        )
        command = programs / "redproof", "mutate", "--reach-only"
        path = f"{programs}:/usr/bin:/bin"
        timing = timed(root, *command, ok=(0, 1), PATH=path)
        report = our_report(root)
        taken, verdicts = set(json.loads(report.read_bytes())["files"]), statuses(report)
        wanted = {
            str(file.relative_to(root))
            for file in (root / project.package).rglob("*.py")
            if {"tests", *_NOT_WRITTEN_BY_HAND}.isdisjoint(file.relative_to(root).parts)
        }
        # The report lists only files that have a mutant.
        missed = sorted(path for path in wanted - taken if _has_mutants(root, programs, path))
        failed |= bool(missed)
        cells = (
            *(f"{project.name} {project.version}", project.sort, len(taken)),
            *(", ".join(paths) or "none" for paths in (missed, sorted(taken - wanted))),
            *(len(verdicts), verdicts.count("NoCoverage"), f"{timing.seconds:.0f}"),
        )
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return failed


def _has_mutants(root: Path, programs: Path, path: str) -> bool:
    command = programs / "redproof", "mutate", path, "--reach-only", "--out", ".redproof/one"
    return "nothing to mutate" not in timed(root, *command, ok=(0, 1, 3)).output


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
