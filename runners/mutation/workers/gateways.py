"""Workers on other hosts, through the execnet gateways that pytest-xdist's `--tx` names."""

import contextlib
import pickle
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import execnet

from redproof.reports.exits import UsageError
from redproof.runners.checkout.files import is_left_out
from redproof.runners.mutation.model import calls
from redproof.runners.mutation.workers.links import Link, LocalLink, LostError

_GONE = (OSError, EOFError, execnet.RemoteError, execnet.HostNotFound)


def connectors(specs: Sequence[str], root: Path) -> list[Callable[[], Link]]:
    found: list[Callable[[], Link]] = []
    for text in specs:
        match = re.fullmatch(r"(?:([1-9]\d{0,2})\*)?(.*)", text, re.DOTALL)
        assert match is not None
        try:
            spec = execnet.XSpec(match[2])
        except (ValueError, AttributeError, IndexError):
            spec = None
        if spec is None or not (spec.popen or spec.ssh or spec.socket or spec.vagrant_ssh):
            raise UsageError(f"--tx {text}: write it as for xdist, such as 4*popen or ssh=HOST.")
        found += [partial(GatewayLink, match[2], root)] * int(match[1] or 1)
    return found


def _release() -> str:
    return f"redproof {version('redproof')} on Python {sys.version_info[0]}.{sys.version_info[1]}"


class _ProjectSync(execnet.RSync):
    def filter(self, path: str) -> bool:
        return Path(path).name not in (".git", *("node_modules",)) and not is_left_out(Path(path))


class GatewayLink:
    def __init__(self, text: str, root: Path) -> None:
        self._group = execnet.Group()
        spec = execnet.XSpec(text)
        spec.execmodel = "thread"  # whatever xdist needs: the relay runs no test itself
        self._project = str(root)
        try:
            gateway = self._group.makegateway(spec)
            self._channel = gateway.remote_exec(f"from {__name__} import relay; relay(channel)")
            release, folder = self._channel.receive()
            if release != _release():
                raise UsageError(f"--tx {text} has {release}, and we have {_release()}.")
            if spec.chdir or not spec.popen:  # as in xdist, a plain popen shares our files
                self._project = f"{folder}/{root.name}"
                sync = _ProjectSync(root, verbose=False)
                sync.add_target(gateway, self._project)
                sync.send()
        except (*_GONE, UsageError) as error:
            self._group.terminate(timeout=1)
            if isinstance(error, UsageError):
                raise
            cause = str(error).strip().rpartition("\n")[2] or type(error).__name__
            raise LostError(f"--tx {text}: {cause}") from None

    def send(self, call: calls.Call) -> None:
        if isinstance(call, calls.Open):
            call = replace(call, project=self._project)
        try:
            self._channel.send(pickle.dumps(call))
        except _GONE:
            raise LostError from None

    def receive(self) -> Any:
        try:
            return pickle.loads(self._channel.receive())
        except _GONE:
            raise LostError from None

    def is_working(self) -> bool:
        return True  # we cannot tell

    def hang_up(self) -> None:
        with contextlib.suppress(*_GONE):
            self._channel.send(None)

    def wait(self) -> None:
        with contextlib.suppress(*_GONE):
            self._channel.waitclose(timeout=10)
        self._group.terminate(timeout=1)


def relay(channel: Any) -> None:
    """On the other host: stand between the channel and a worker there."""
    folder, link = tempfile.mkdtemp(prefix="redproof-project-"), LocalLink()

    def forward(data: bytes | None) -> None:
        if data is None:
            link.hang_up()
        else:
            with contextlib.suppress(LostError):
                link.send(pickle.loads(data))

    try:
        channel.send((_release(), folder))
        channel.setcallback(forward, endmarker=None)
        with contextlib.suppress(LostError, OSError):
            while True:
                channel.send(pickle.dumps(link.receive()))
    finally:
        link.hang_up()
        link.wait()
        shutil.rmtree(folder, ignore_errors=True)
