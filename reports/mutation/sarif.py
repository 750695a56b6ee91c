"""mutation.sarif: the findings in SARIF 2.1.0, for code scanning and editors."""

from typing import Any
from urllib.parse import quote

import msgspec

from redproof.reports.mutation import gate
from redproof.reports.mutation.findings import (
    ADVICE,
    TITLES,
    Finding,
    Kind,
    findings,
    headline,
    reason,
)
from redproof.reports.mutation.model import Run
from redproof.reports.wording import count, printable

MAX_RESULTS = 25_000
"""GitHub refuses a file with more."""
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_MEANINGS = {
    Kind.NAMED_MISSED: "The settings name tests that must catch this change, and they did not.",
    Kind.NO_VERDICT: "It could not be shown whether the tests catch this change.",
    Kind.NEVER_COVERED: "No test evaluated this expression, though its line may have run.",
    Kind.SURVIVED: "Tests executed this code with a change in it, and none of them failed.",
    Kind.OUTDATED: "The baseline lists this mutant with a worse verdict than it now has.",
}


def to_sarif(run: Run, prefix: str = "") -> bytes:
    """`prefix` leads from the root of the repository to the project, and ends in a slash."""
    judgement, found = gate.judge(run), findings(run)
    notices = [{"level": "error", "message": _message(cause)} for cause in judgement.causes]
    if len(found) > MAX_RESULTS:
        left_out = f"{count(len(found) - MAX_RESULTS, 'finding')} left out: see mutation.html."
        notices.append({"level": "warning", "message": _message(left_out)})
    uris = {path: quote(prefix + path, errors="surrogateescape") for path in run.sources}
    log = {
        "tool": {"driver": {"name": "redproof", "rules": [_rule(kind) for kind in Kind]}},
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {
                "executionSuccessful": not run.interrupted,
                "exitCode": judgement.exit_code,
                "toolExecutionNotifications": notices,
            }
        ],
        "results": [_result(run, finding, uris) for finding in found[:MAX_RESULTS]],
    }
    return msgspec.json.encode({"$schema": _SCHEMA, "version": "2.1.0", "runs": [log]})


def _rule(kind: Kind) -> dict[str, Any]:
    return {
        "id": kind.value,
        "shortDescription": {"text": TITLES[kind]},
        "fullDescription": {"text": _MEANINGS[kind]},
        "help": {"text": ADVICE[kind]},
    }


def _result(run: Run, finding: Finding, uris: dict[str, str]) -> dict[str, Any]:
    mutant = finding.result.mutant
    source = run.sources[mutant.path]
    region: dict[str, int] = {}
    region["startLine"], region["startColumn"] = source.position(mutant.start)
    region["endLine"], region["endColumn"] = source.position(mutant.end)
    location = {"uri": uris[mutant.path], "uriBaseId": "%SRCROOT%"}
    text = f"{headline(run, finding)} Mutant {mutant.id}. {reason(finding.result)}".rstrip()
    return {
        "ruleId": finding.kind.value,
        "level": finding.level.name.lower(),
        "message": _message(text),
        "locations": [{"physicalLocation": {"artifactLocation": location, "region": region}}],
        # Not primaryLocationLineHash: GitHub's upload action warns of each one that is not its own.
        "partialFingerprints": {"mutantId/v1": mutant.id},
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text `{0}` is a placeholder and `[a](1)` a link."""
    text = printable(text).replace("{", "{{").replace("}", "}}")
    return {"text": text.replace("](", "\\](")}
