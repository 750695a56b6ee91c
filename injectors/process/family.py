"""Find the processes that a program started, and the ports that they listen on."""

import contextlib
from collections.abc import Iterable

import psutil

MARK_VARIABLE = "REDPROOF_PROCESS"


def descendants(pid: int) -> list[psutil.Process]:
    return [child for child in psutil.Process(pid).children(recursive=True) if _alive(child)]


def marked(mark: str) -> list[psutil.Process]:
    """Where orphans cannot be adopted, a mark in the environment is what leads to them."""
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get(MARK_VARIABLE) == mark
    ]


def listening_ports(processes: Iterable[psutil.Process]) -> set[int]:
    ports = set()
    for process in processes:
        with contextlib.suppress(psutil.Error):
            ports |= {
                connection.laddr.port
                for connection in process.net_connections("tcp")
                if connection.status == psutil.CONN_LISTEN
            }
    return ports


def _alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
