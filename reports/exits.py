"""Exit codes, and the errors that end a command with a message instead of a traceback."""

from enum import IntEnum


class Exit(IntEnum):
    HOLDS = 0
    FAILS = 1
    USAGE = 2
    NO_EVIDENCE = 3
    INTERRUPTED = 130


class RedproofError(Exception):
    """Its message gives the cause and the next step."""

    exit_code: Exit


class UsageError(RedproofError):
    """A bad argument, setting or input file."""

    exit_code = Exit.USAGE


class NoEvidenceError(RedproofError):
    """Nothing could be proved either way."""

    exit_code = Exit.NO_EVIDENCE
