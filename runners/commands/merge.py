"""`redproof merge`: join shards, and judge the whole."""

import argparse
from pathlib import Path

from redproof.reports.exits import NoEvidenceError
from redproof.runners.commands.mutate import percentage
from redproof.runners.mutation.output import DEFAULT_OUT, prepare_folder, publish
from redproof.runners.mutation.shards import merge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="DIR", help="each shard's output folder")
    add("--out", type=Path, default=DEFAULT_OUT, metavar="DIR", help="default: %(default)s")
    add("--fail-under", type=percentage, metavar="PERCENT", help="default: the shards' own")


def run(options: argparse.Namespace) -> int:
    try:
        whole = merge(options.folders)
    except NoEvidenceError:
        if options.out.resolve() not in map(Path.resolve, options.folders):
            prepare_folder(options.out)  # an old report must not stand for this one
        raise
    whole.fail_under = options.fail_under or whole.fail_under
    return publish(whole, prepare_folder(options.out))
