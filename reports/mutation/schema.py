"""mutation.json: a run in the form of mutation-testing-report-schema, and back.

What that schema has no field for is under `config.redproof`, which carries our format's version.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from redproof.reports.exits import UsageError
from redproof.reports.mutation.model import Mutant, Result, Route, Run, Source, Verdict

FILE_NAME = "mutation.json"
VERSION = 1


def to_report(run: Run) -> dict[str, Any]:
    named = (test for result in run.results for test in (*result.covered_by, *result.killed_by))
    ids = {test: str(n) for n, test in enumerate(dict.fromkeys((*run.suite.tests, *named)))}
    files: dict[str, Any] = {}
    for result in run.results:
        source = run.sources[result.mutant.path]
        empty = {"language": "python", "source": source.text, "mutants": []}
        files.setdefault(source.path, empty)["mutants"].append(_entry(result, source, ids))
    test_files: dict[str, Any] = {}
    for test, number in ids.items():
        tests = test_files.setdefault(test.partition("::")[0], {"tests": []})["tests"]
        tests.append({"id": number, "name": test})
    rest = msgspec.to_builtins(replace(run, sources={}, results=[]))
    del rest["sources"], rest["results"]
    return {
        "schemaVersion": "2",
        "thresholds": {"high": 90, "low": 60},
        "framework": {"name": "redproof"},
        "config": {"redproof": {"version": VERSION, **rest}},
        "files": files,
        "testFiles": test_files,
    }


def _entry(result: Result, source: Source, ids: dict[str, str]) -> dict[str, Any]:
    mutant = result.mutant
    start, end = (
        dict(zip(("line", "column"), source.position(offset), strict=True))
        for offset in (mutant.start, mutant.end)
    )
    return {
        "id": mutant.id,
        "mutatorName": mutant.operator,
        "location": {"start": start, "end": end},
        "replacement": mutant.replacement,
        "status": result.verdict.value,
        **({"statusReason": result.reason} if result.reason else {}),
        "static": result.static,
        "coveredBy": [ids[test] for test in result.covered_by],
        "killedBy": [ids[test] for test in result.killed_by],
        "scope": mutant.scope,
        "route": result.route.value,
    }


def write_file(path: Path, data: bytes) -> None:
    """Whole or not at all, even if we are killed or another run writes it too."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def write_report(run: Run, folder: Path) -> None:
    write_file(folder / FILE_NAME, msgspec.json.encode(to_report(run)))


def read_report(folder: Path) -> Run:
    path = folder / FILE_NAME
    try:
        report = msgspec.json.decode(path.read_bytes())
        if (version := report["config"]["redproof"]["version"]) != VERSION:
            raise UsageError(f"{path} has format {version}, not {VERSION}. Upgrade redproof.")
        return _from_report(report)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Run `redproof mutate` first.") from None
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        msgspec.MsgspecError,
    ):
        raise UsageError(f"{path} is not a whole report of redproof. Run it again.") from None


def _from_report(report: dict[str, Any]) -> Run:
    run = msgspec.convert({**report["config"]["redproof"], "sources": {}, "results": []}, Run)
    names = {t["id"]: t["name"] for file in report["testFiles"].values() for t in file["tests"]}
    for path, file in report["files"].items():
        source = run.sources[path] = Source(path, file["source"])
        for entry in file["mutants"]:
            start, end = (source.offset(**entry["location"][edge]) for edge in ("start", "end"))
            mutant = Mutant(
                entry["id"],
                path,
                start,
                end,
                entry["replacement"],
                entry["mutatorName"],
                entry["scope"],
            )
            run.results.append(
                Result(
                    mutant,
                    Verdict(entry["status"]),
                    entry.get("statusReason", ""),
                    tuple(names[test] for test in entry["coveredBy"]),
                    tuple(names[test] for test in entry["killedBy"]),
                    entry["static"],
                    Route(entry["route"]),
                )
            )
    return run
