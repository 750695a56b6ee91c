"""`redproof verify`: one command before a release."""

import argparse
import os
from functools import partial
from pathlib import Path

from redproof.reports.exits import Exit, UsageError
from redproof.reports.receipt import summary
from redproof.reports.receipt.model import Result, read_receipt
from redproof.reports.wording import printable_line
from redproof.runners.checkout.git import GitError
from redproof.runners.supervisor import supervised
from redproof.runners.verify import sources


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The settings are in [tool.redproof.verify] in pyproject.toml."
    add = parser.add_mutually_exclusive_group().add_argument
    add("--check", type=Path, metavar="RECEIPT", help="only see that a receipt is for these bytes")
    add("--skip", action="append", default=[], metavar="STAGE", help="the run then cannot pass")


def run(options: argparse.Namespace) -> int:
    if options.rest:
        raise UsageError("Arguments for pytest go in `pytest_args` in [tool.redproof.verify].")
    root = Path.cwd().resolve()
    try:
        return _check(root, options.check) if options.check else _verify(root, options.skip)
    except BrokenPipeError:
        raise
    except GitError as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        raise UsageError(f"{error.filename or root}: {error.strerror or error}.") from None


@supervised()
def _verify(root: Path, skip: list[str]) -> Exit:
    if not hasattr(os, "fork"):
        raise UsageError("`redproof verify` needs Linux or macOS. On Windows, run it in WSL.")
    from redproof.runners.verify.session import RECEIPT, verify

    receipt = verify(root, skip, partial(print, flush=True))
    *facts, verdict = summary.closing(receipt)
    print(*facts, f"Receipt: {RECEIPT}", verdict, sep="\n")
    return receipt.result.exit


def _check(root: Path, path: Path) -> Exit:
    receipt = read_receipt(path)
    recorded = receipt.sources | receipt.artifacts
    # A receipt that was kept in the project is not a new source.
    found = (*sources.list_sources(root, receipt.selection), *sources.uploads(root))
    listed = (name for name in found if root / name != path.resolve())
    changes = list(sources.changes(root, recorded, listed))
    for change in changes:
        print(printable_line(f"{change}."))
    if changes:
        print("The receipt is for other bytes. Run `redproof verify` again.")
        return Exit.FAILS
    print(f"Unchanged. Sources: {len(receipt.sources)}. Artifacts: {len(receipt.artifacts)}.")
    if receipt.result is Result.PASSED:
        print("The receipt holds.")
    else:
        print(printable_line(f"But its run did not pass: {summary.causes(receipt)}."))
    return receipt.result.exit
