"""The shared map in which probes set their marks, and how an interpreter finds it."""

import os
import zlib

from . import wire

_BOOT = """\
import builtins, mmap, posix
if not hasattr(builtins, {name!r}):
    file = posix.open({path!r}, posix.O_RDWR)
    marks = builtins.{name} = builtins.{name}_call = mmap.mmap(file, 0)
    builtins.{name}_set = marks.__setitem__
    builtins.{name}_by = {child}
    posix.close(file)
"""


def name_for(marks: str) -> str:
    """Of the built-in that holds the map. It differs if redproof is running under redproof."""
    return f"_redproof_{zlib.crc32(os.fsencode(marks)):x}"


def boot(marks: str) -> str:
    """One statement that gives an interpreter the map."""
    code = _BOOT.format(name=name_for(marks), path=marks, child=wire.BY_CHILD)
    # An import hook of the project's may ask who is importing.
    return f"exec({code!a}, {{'__name__': {name_for(marks)!r}}})"
