"""The output folder, and what a finished run puts there and on the console."""

import os
import sys
from pathlib import Path

from redproof.reports.exits import Exit, UsageError
from redproof.reports.mutation import console, gate, schema
from redproof.reports.mutation.model import Run

DEFAULT_OUT = Path(".redproof")
OUT_MARK = ".redproof-output"
"""Marks a folder as ours, so that it is neither copied nor taken for the project's data."""


def prepare_folder(folder: Path) -> Path:
    """Make it, and remove the last report: a run that ends early must not seem to have passed."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # A folder that holds the user's own files is not hidden from git.
        if folder.name == DEFAULT_OUT.name or set(os.listdir(folder)) <= {OUT_MARK}:
            (folder / OUT_MARK).touch()
            schema.write_file(folder / ".gitignore", b"*\n")
        (folder / schema.FILE_NAME).unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {error.strerror}. Use --out DIR.") from None
    return folder


def publish(run: Run, folder: Path) -> Exit:
    try:
        schema.write_report(run, folder)
    except OSError as error:
        raise UsageError(f"cannot write to {folder}: {error.strerror}. Use --out DIR.") from None
    finally:
        console.print_lines(console.summary(run), sys.stdout)
    return gate.judge(run).exit_code
