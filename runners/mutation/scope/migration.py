"""Read baselines and waivers of version 1, which were written when other files were in scope."""

from collections.abc import Collection
from pathlib import PurePosixPath

from redproof.runners.checkout.files import TEST_FILES, is_test_file

_SKIPPED = {
    *("bench", "benchmarks", "build", "dist", "doc", "docs", "example", "examples", "fuzz"),
    *("mutants", "scripts", "testing", "tools"),
    *("dodo.py", "fabfile.py", "manage.py", "noxfile.py", "setup.py", "versioneer.py"),
}


def former_scope(files: Collection[str], has_paths: bool) -> set[str]:
    """`src` or `lib`; else the top-level packages and modules; else any folder with code."""
    tops = {
        path: parts[0]
        for path in files
        if path.endswith(".py") and not is_test_file(path, (*TEST_FILES, "tests.py"))
        for parts in [PurePosixPath(path).parts]
        if not any(part in ("test", "tests") or part[0] == "." for part in parts)
    }
    rest = set(tops.values()) - _SKIPPED
    packages = {top for top in rest if top in tops or f"{top}/__init__.py" in tops}
    taken = rest & {"src"} or rest & {"lib"} or packages or rest
    return {path for path, top in tops.items() if has_paths or top in taken}
