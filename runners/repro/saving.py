"""Write a repro's file whole or not at all, and over no other unless that is asked for."""

from pathlib import Path

from redproof.fixtures.repro.script import Table
from redproof.fixtures.repro.writer import to_toml
from redproof.fixtures.tomlfile import MAX_BYTES
from redproof.reports.exits import UsageError


def save(path: Path, content: Table | str) -> None:
    data = (content if isinstance(content, str) else to_toml(content)).encode()
    if len(data) > MAX_BYTES:
        raise UsageError(f"{path} would be larger than the limit of {MAX_BYTES >> 20} MiB.")
    draft = path.with_name(f".{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        draft.replace(path)
    except OSError as error:
        raise UsageError(f"{path}: cannot be written: {error.strerror}.") from None


def check_free(path: Path, force: bool) -> None:
    if path.suffix.lower() != ".toml" or path.is_dir():
        raise UsageError(f"{path}: a repro is a file whose name ends in .toml.")
    if path.exists() and not force:
        raise UsageError(f"{path} exists. Name another file, or add --force.")
