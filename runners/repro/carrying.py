"""The files of a target that a repro carries, so that it runs where they are not."""

import ast
import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 256 << 10  # of all the files
# Of what a target names, only its code goes along. Data and settings may be private.
CODE = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


def carried(target: Path) -> dict[str, str]:
    """The target's file, and the scripts and modules that it leads to, by path from its folder."""
    folder, texts = target.absolute().parent, dict[str, str]()
    paths, room = [target.absolute()], MAX_BYTES
    for path in paths:
        with suppress(OSError, UnicodeDecodeError):
            if path.stat().st_size > room:
                continue
            text = path.read_text("utf-8-sig")
            if path.suffix.lower() == ".toml":
                text = text.replace(sys.executable, "{python}").replace(f"{folder}/", "{here}/")
            texts[path.relative_to(folder).as_posix()] = text
            room -= path.stat().st_size
            for named in _named(path, text):
                named = Path(os.path.normpath(named))
                if named not in paths and _is_script_in(folder, named):
                    paths.append(named)
    return texts


def lay(files: Mapping[str, str], folder: Path) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
        (folder / name).chmod(0o700 if text.startswith("#!") else 0o600)


def _named(path: Path, text: str) -> Iterator[Path]:
    if path.suffix.lower() == ".toml":
        names = re.findall(r"\{here}/([^\"'\n]+)", text)
        yield from (path.parent / form for name in names for form in (name, *name.split()[:1]))
    elif path.suffix == ".py":
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            for node in ast.walk(ast.parse(text)):
                yield from (path.parent / name for name in _files_in(node))


def _files_in(node: ast.AST) -> list[str]:
    """Single modules only: a package is a product, which its maintainer has."""
    match node:
        case ast.Import(names):
            return [f"{each.name}.py" for each in names]
        case ast.ImportFrom(str(module)):
            return [f"{module}.py"]
        case ast.Constant(str(text)) if text.endswith(CODE):
            return [text]
    return []


def _is_script_in(folder: Path, path: Path) -> bool:
    if not (os.path.isfile(path) and path.is_relative_to(folder)):
        return False
    is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    is_script = path.suffix in CODE or (not path.suffix and os.access(path, os.X_OK))
    return is_script and not is_hidden and path.resolve().is_relative_to(folder.resolve())
