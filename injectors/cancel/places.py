"""Name the source line at which a coroutine is suspended."""

import gc
import inspect
import os
import sysconfig
from collections.abc import Iterator
from types import FrameType

_STANDARD = os.path.join(sysconfig.get_path("stdlib"), "")
_LINKS = (("cr_frame", "cr_await"), ("ag_frame", "ag_await"), ("gi_frame", "gi_yieldfrom"))


def place(coroutine: object) -> str:
    """The innermost line of the project's own code, or failing that of a package's.

    Lines inside libraries are passed over: which of them suspend depends on the network.
    """
    frames = list(_frames(coroutine))
    if not frames:
        return type(coroutine).__name__
    frame = max(reversed(frames), key=_ownership)
    path = os.path.relpath(frame.f_code.co_filename)
    if path.startswith("..") or "-packages" in path:
        path = "/".join(frame.f_code.co_filename.split("/")[-2:])
    return f"{path}:{frame.f_lineno}"


def _ownership(frame: FrameType) -> int:
    path = frame.f_code.co_filename
    if "/site-packages/" in path or "/dist-packages/" in path:
        return 1
    return 0 if path.startswith(_STANDARD) else 2


def _frames(awaited: object) -> Iterator[FrameType]:
    for frame_name, next_name in _LINKS:
        if frame := getattr(awaited, frame_name, None):
            yield frame
            yield from _frames(getattr(awaited, next_name))
            return
    # The awaitable of `async for` or `__await__` does not show the generator that it drives.
    for inner in gc.get_referents(awaited):
        if inspect.isasyncgen(inner) or inspect.iscoroutine(inner):
            yield from _frames(inner)
