"""A mark in the environment leads to the processes that a parent's links do not."""

import contextlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

VARIABLE = "REDPROOF_PROCESS"


def new() -> str:
    return os.urandom(8).hex()


def added(mark: str, env: Mapping[str, str]) -> dict[str, str]:
    """The variable, with the marks of those who started us kept."""
    return {VARIABLE: f"{mark} {env.get(VARIABLE, '')}".strip()}


def marked(mark: str) -> "list[psutil.Process]":
    """Only processes that are no older than this one are looked into."""
    import psutil

    born, found = psutil.Process().create_time(), []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            young = process.create_time() >= born
            if young and mark in process.environ().get(VARIABLE, "").split():
                found.append(process)
    return found
