"""`redproof repro`: make, shrink, run and check a minimal repro."""

import argparse
from pathlib import Path

from redproof.fixtures.adapters import State
from redproof.reports.exits import Exit, RedproofError, UsageError
from redproof.reports.wording import printable
from redproof.runners.repro.invocation import Invocation
from redproof.runners.repro.saving import check_free
from redproof.runners.supervisor import supervised


def add_arguments(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(metavar="ACTION", required=True)

    def verb(name: str, purpose: str, action: object) -> argparse.ArgumentParser:
        each = verbs.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        each.set_defaults(action=action)
        each.add_argument("--target", metavar="NAME|FILE", help="in place of the file's own")
        each.add_argument(
            "--allow-commands", action="store_true", help="run the commands that the file holds"
        )
        return each

    new = verb("new", "write a repro, without secrets, or a blank form", _new)
    add = new.add_argument
    add("file", nargs="?", type=Path, default=Path("repro.toml"), help="default: %(default)s")
    source = new.add_mutually_exclusive_group().add_argument
    source("--case", metavar="ID", help="a case that fails on the target")
    source("--recording", type=Path, metavar="FILE", help="a recorded exchange")
    source("--from", type=Path, dest="source", metavar="FILE", help="a repro that you wrote")
    add("--point", help="the point of the case's sweep (default: the first that fails)")
    states = [state.value for state in State if state.ended]
    add("--expect", type=str.lower, choices=states, help="how the recording's task should end")
    add("--title", help="what goes wrong, in one sentence")
    add("--force", action="store_true", help="replace the file if it exists")

    add = verb("shrink", "drop what the failure does not need", _shrink).add_argument
    add("file", type=Path)
    add("--out", type=Path, metavar="FILE", help="default: NAME.min.toml")
    add("--force", action="store_true", help="replace that file if it exists")
    add("--times", type=_number, default=3, metavar="N", help="runs that show how steady it is")
    add("--budget", type=_number, default=500, metavar="N", help="the most candidates to try")

    add = verb("run", "replay it offline, and say how often it fails", _run).add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="a repro, or a folder of them")
    add("--times", "-n", type=_number, default=1, metavar="N", help="how many runs")

    check = verb("check", "prove it red at one revision and green at another", _check)
    check.epilog = "Arguments after -- go to pytest."
    add = check.add_argument
    add("file", metavar="FILE", help="a repro, a pytest file, or FILE::TEST")
    add("--broken", required=True, metavar="REV", help="where it must fail")
    add("--fixed", required=True, metavar="REV", help="where it must pass")
    add("--times", type=_number, default=5, metavar="N", help="runs at each (default: 5)")
    add("--fails-with", metavar="TEXT", help="a part of the error of a pytest file's failure")
    add("--timeout", type=_number, default=120, metavar="SECONDS", help="a longer run is a hang")
    add("--build", metavar="COMMAND", help="a shell command to run first in each revision")
    add("--no-mutate", action="store_true", help="do not mutate the lines of the fix")


@supervised()
def run(options: argparse.Namespace) -> int:
    if options.rest and options.action is not _check:
        raise UsageError("only `redproof repro check` takes arguments after --.")
    invocation = Invocation(options.target, options.allow_commands)
    try:
        with invocation:
            return int(options.action(invocation, options))
    except RedproofError as error:
        raise type(error)(printable(invocation.redactor.text(str(error)))) from None


def _new(invocation: Invocation, options: argparse.Namespace) -> Exit:
    from redproof.runners.repro import new, recordings

    if options.point and not options.case:
        raise UsageError("--point goes with --case.")
    if options.expect and not options.recording:
        raise UsageError("--expect goes with --recording.")
    check_free(options.file, options.force)
    if options.case:
        return new.of_case(
            invocation, options.case, options.point or "", options.file, options.title
        )
    if options.recording:
        capture = recordings.from_recording(options.recording, options.expect)
        return new.of_recording(invocation, capture, options.file, options.title)
    if options.source:
        return new.of_file(invocation, options.source, options.file, options.title)
    return new.blank(invocation, options.file, options.title)


def _shrink(invocation: Invocation, options: argparse.Namespace) -> Exit:
    from redproof.runners.repro.shrink import shrink

    out = options.out or options.file.parent / f"{options.file.stem}.min.toml"
    check_free(out, options.force)
    return shrink(invocation, options.file, out, options.times, options.budget)


def _run(invocation: Invocation, options: argparse.Namespace) -> Exit:
    from redproof.runners.repro.run import run

    return run(invocation, options.files, options.times)


def _check(invocation: Invocation, options: argparse.Namespace) -> Exit:
    from redproof.reports.repro.markdown import to_markdown
    from redproof.runners.repro.check.session import CheckOptions, check

    asked = CheckOptions(
        options.file,
        options.broken,
        options.fixed,
        options.times,
        options.timeout,
        options.fails_with,
        options.build,
        not options.no_mutate,
        options.rest,
    )
    result = check(invocation, asked)
    print(to_markdown(result, invocation.redactor.text), end="")
    return result.verdict.exit


def _number(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and 0 < len(text.lstrip("0")) <= 5):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 99999")
    return int(text)
