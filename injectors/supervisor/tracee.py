"""Look at a stopped thread through /proc. Anything here may raise OSError."""

import ctypes
import os

_AT_FDCWD = -100
_PATH_MAX = 4096
_ALIASES = {
    "/proc/self/": "",
    "/proc/thread-self/": "",
    "/dev/fd/": "fd/",
    "/dev/stdout/": "fd/1/",
    "/dev/stderr/": "fd/2/",
}


class Tracee:
    def __init__(self, tid: int) -> None:
        self.tid = tid
        self._proc = f"/proc/{tid}/"

    def memory(self, address: int, size: int) -> bytes:
        descriptor = os.open(self._proc + "mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, ctypes.c_long(address).value)
        finally:
            os.close(descriptor)

    def integer(self, address: int) -> int:
        return int.from_bytes(self.memory(address, 8), "little")

    def text(self, address: int, size: int = _PATH_MAX) -> str:
        return os.fsdecode(self.memory(address, size).partition(b"\0")[0]) if address else ""

    def descriptor(self, argument: int) -> str:
        """A path by which we can reach the file that it has open."""
        number = ctypes.c_int(argument).value
        return self._proc + ("cwd" if number == _AT_FDCWD else f"fd/{number}")

    def position_and_flags(self, argument: int) -> tuple[int, int]:
        with open(f"{self._proc}fdinfo/{ctypes.c_int(argument).value}", "rb") as info:
            _, position, _, flags = info.read().split()[:4]
        return int(position), int(flags, 8)

    def resolve(self, path: str, directory: int = _AT_FDCWD, *, follow: bool = False) -> str:
        """The real path of what it means by `path`. An empty one means `directory` itself."""
        for alias, meaning in _ALIASES.items():
            if f"{path}/".startswith(alias):
                path = self._proc + meaning + path[len(alias) :]
        whole = os.path.join(self.descriptor(directory), path).rstrip("/")
        parent, name = os.path.split(whole)
        if follow or not path or name in (".", ".."):
            return os.path.realpath(whole)
        return os.path.join(os.path.realpath(parent), name)

    def mapped(self, address: int, size: int) -> list[tuple[str, range]]:
        """The files that are mapped as shared in a range of memory, each with its bytes there."""
        found = []
        with open(self._proc + "maps", "rb") as maps:
            for line in maps:
                span, permissions, offset, _, _, *path = line.rstrip(b"\n").split(maxsplit=5)
                start, end = (int(edge, 16) for edge in span.split(b"-"))
                first, last = max(start, address), min(end, address + size)
                if path and permissions.endswith(b"s") and first < last:
                    shift = int(offset, 16) - start
                    found.append((os.fsdecode(path[0]), range(first + shift, last + shift)))
        return found
