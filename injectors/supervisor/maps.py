"""Stores to a shared memory map make no system call. They are found by comparing the file."""

import os

from redproof.injectors.supervisor.changes import Edit, Write, apply

_PAGE = 4096
_LARGEST = 64 << 20  # it is read at every operation


class MappedFile:
    def __init__(self, node: int, path: str, handle: str) -> None:
        self.path = path
        self._node = node
        self._descriptor = os.open(handle, os.O_RDONLY)
        self._seen = bytearray(self._read())

    def edited(self, edit: Edit) -> None:
        if self._size() <= _LARGEST:
            apply(edit, self._seen)

    def stores(self) -> list[Write]:
        """What has changed since the last look, page by page."""
        now = self._read()
        if now == self._seen:
            return []
        writes = []
        for page in range(0, len(now), _PAGE):
            new = now[page : page + _PAGE]
            old = self._seen[page : page + len(new)].ljust(len(new), b"\0")
            if difference := int.from_bytes(old, "little") ^ int.from_bytes(new, "little"):
                first = ((difference & -difference).bit_length() - 1) // 8
                last = (difference.bit_length() - 1) // 8
                writes.append(Write(self._node, page + first, new[first : last + 1]))
        self._seen = bytearray(now)
        return writes

    def close(self) -> None:
        os.close(self._descriptor)

    def _size(self) -> int:
        return os.fstat(self._descriptor).st_size

    def _read(self) -> bytes:
        size = self._size()
        return os.pread(self._descriptor, size, 0) if size <= _LARGEST else b""
