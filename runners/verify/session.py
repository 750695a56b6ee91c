"""Run the stages in order, and write the receipt."""

import contextlib
import fcntl
import platform
import re
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from redproof.reports.exits import RedproofError, UsageError
from redproof.reports.receipt import summary
from redproof.reports.receipt.model import VERSION, Receipt, Result, Selection, Stage, outcome
from redproof.runners.checkout.folders import claim, remove
from redproof.runners.checkout.git import git
from redproof.runners.verify import sources
from redproof.runners.verify.origins import find_origins
from redproof.runners.verify.release import Release
from redproof.runners.verify.secrets import Secrets
from redproof.runners.verify.settings import FILE, BuiltIn, Settings, read_pyproject, read_settings
from redproof.runners.verify.snapshot import Snapshot
from redproof.runners.verify.sources import FOLDER
from redproof.runners.verify.stages import added, docs, entries, gates, package, suite
from redproof.runners.verify.work import AbsentError, StopError, Work

RECEIPT = f"{sources.OUT}/receipt.json"
SUMMARY = f"{sources.OUT}/receipt.txt"
_TOOLS = ("redproof", "build", "pip", "pytest", "mutmut", "libcst", "markdown-it-py")


class StagePlan(NamedTuple):
    name: str
    run: Callable[[Release, Work], None]
    deadline: float
    needs: tuple[str, ...]
    real_provider: bool = False


def verify(root: Path, skip: Collection[str], say: Callable[[str], None]) -> Receipt:
    if not any((root / name).exists() for name in (FILE, "setup.py")):
        raise UsageError(f"{root} has no {FILE} or setup.py. Run it in the project's top folder.")
    document = read_pyproject(root)
    settings = read_settings(document)
    for name in set(skip) - set(settings.names):
        raise UsageError(f"--skip: `{name}` is not one of {', '.join(settings.names)}.")
    origins = find_origins(root)
    with _locked(root), claim() as scratch:
        selection = Selection(settings.include, settings.exclude, follows_links=True)
        if scratch.is_relative_to(root):  # its parent is the supervisor's
            selection.exclude.append(scratch.parent.relative_to(root).as_posix())
        snapshot = Snapshot(root, selection, scratch)
        _clear_output(root)  # only now, so that a run which cannot start deletes nothing
        secrets = Secrets(settings)
        release = Release(root, document, settings, secrets, origins, snapshot, scratch)
        receipt = _receipt(release, selection, *_run(release, skip, say))
        (root / SUMMARY).write_text("\n".join([*summary.summary(receipt), ""]), "utf-8")
        draft = root / f"{RECEIPT}.part"
        draft.write_bytes(receipt.to_json())
        draft.replace(root / RECEIPT)
    return receipt


@contextlib.contextmanager
def _locked(root: Path) -> Iterator[None]:
    out = root / sources.OUT
    out.mkdir(exist_ok=True)
    with (out / "verify.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"Another `redproof verify` is running in {root}.") from None
        (out / ".gitignore").write_text("*\n")
        yield


def _clear_output(root: Path) -> None:
    """A run that ends early must leave no receipt."""
    for name in (RECEIPT, SUMMARY, FOLDER):
        remove(root / name)
    (root / FOLDER).mkdir()


def _plans(settings: Settings) -> list[StagePlan]:
    ready = (BuiltIn.INSTALL, BuiltIn.DEPENDENCIES)
    built_in = {
        BuiltIn.BUILD: (package.build, ()),
        BuiltIn.INSTALL: (package.install, (BuiltIn.BUILD,)),
        BuiltIn.ENTRY_POINTS: (entries.entry_points, (BuiltIn.INSTALL,)),
        BuiltIn.DEPENDENCIES: (package.dependencies, (BuiltIn.INSTALL,)),
        BuiltIn.TESTS: (suite.tests, ready),
        BuiltIn.CASES: (gates.cases, ready),
        BuiltIn.REPROS: (gates.repros, ready),
        BuiltIn.MUTATION: (gates.mutation, (*ready, BuiltIn.TESTS)),
        BuiltIn.DOCS: (docs.docs, ()),
    }
    plans = [
        StagePlan(str(n), run, settings.deadline(n), needs) for n, (run, needs) in built_in.items()
    ]
    plans += (
        StagePlan(each.name, partial(added.added, each), each.deadline, ready, each.real_provider)
        for each in settings.stages
    )
    return sorted(plans, key=lambda plan: plan.real_provider)


def _run(
    release: Release, skip: Collection[str], say: Callable[[str], None]
) -> tuple[list[Stage], list[Stage], dict[str, str]]:
    """The deterministic stages, those with a real provider, and those that are absent."""
    done: tuple[list[Stage], list[Stage]] = ([], [])
    absent = {}
    unmet: set[str] = set()
    for number, plan in enumerate(_plans(release.settings)):
        if plan.real_provider and not done[True]:
            say(summary.REAL_PROVIDER)
        lacking = [name for name in plan.needs if name in unmet]
        folder = release.scratch / str(number)
        work = Work(plan.name, plan.deadline, folder, release.secrets, plan.real_provider)
        try:
            if plan.name in skip:
                work.find("As --skip asks.", Result.SKIPPED)
            elif lacking:
                work.find(f"It needs the stage {lacking[0]}.", Result.SKIPPED)
            else:
                plan.run(release, work)
        except AbsentError as error:
            absent[plan.name] = str(error)
            continue
        except StopError:
            pass
        except RedproofError as error:
            work.find(str(error))
        except OSError as error:
            work.find(f"{error}.")
        slug = re.sub(r"[^A-Za-z0-9]+", "-", plan.name)
        log = slug if plan.name in set(BuiltIn) else f"{number - len(BuiltIn) + 1}-{slug}"
        stage = work.finish(release.root, f"{FOLDER}/{log}.log")
        done[plan.real_provider].append(stage)
        # The gate can judge without the tests' stage, but not on a suite that is known to be red.
        if stage.result is not Result.PASSED and not (
            plan.name == BuiltIn.TESTS and plan.name in skip
        ):
            unmet.add(plan.name)
        for line in summary.stage_lines(stage):
            say(line)
    return *done, absent


def _receipt(
    release: Release,
    selection: Selection,
    stages: list[Stage],
    real_provider_stages: list[Stage],
    absent: dict[str, str],
) -> Receipt:
    snapshot, root = release.snapshot, release.root
    made = {path for stage in (*stages, *real_provider_stages) for path in stage.artifacts}
    digests = {name: digest for name, digest in snapshot.digests.items() if name not in made}
    listed = (name for name in sources.list_sources(root, selection) if name not in made)
    changed = list(sources.changes(root, digests, listed))
    present = release.environment.distributions() if hasattr(release, "environment") else {}
    tools = {name: version(name) for name in _TOOLS}
    if snapshot.commit:
        tools["git"] = git(root, "--version").split()[2]
    return Receipt(
        version=VERSION,
        result=outcome((*stages, *real_provider_stages), changed),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        commit=snapshot.commit,
        uncommitted=snapshot.uncommitted if snapshot.commit else None,
        platform={
            "system": platform.system(),
            "release": platform.release(),
            "machine": platform.machine(),
            "implementation": platform.python_implementation(),
            "python": platform.python_version(),
        },
        tools=tools,
        packages={name: present[name].version for name in sorted(present)},
        stages=stages,
        real_provider_stages=real_provider_stages,
        absent=absent,
        changed_during_run=changed,
        selection=selection,
        sources_sha256=sources.digest_of_all(digests),
        sources=digests,
    )
