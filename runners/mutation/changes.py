"""What has changed since a revision: lines of source, and tests that may now catch less."""

import ast
import difflib
import os
import subprocess
import tomllib
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from redproof.reports.exits import UsageError
from redproof.reports.mutation.model import Mutant, Source
from redproof.runners.mutation.mutants.tree import FUNCTIONS
from redproof.runners.mutation.project import TEST_FOLDERS

_SHALLOW = (
    "this is a shallow clone, and its history does not reach {}. Run `git fetch --unshallow`, or "
    "check out with `fetch-depth: 0` on GitHub and `GIT_DEPTH: 0` on GitLab."
)


class Changes:
    def __init__(self, root: Path, revision: str) -> None:
        self._root = root
        self._base = self._merge_base(revision)
        self.files: dict[str, str | None] = {}
        """Each changed file's path at the merge base. None for a new file."""
        words = iter(self._words("diff", "--name-status", "-M", "--relative", self._base, "--"))
        for status in words:
            old = next(words)
            self.files[old] = None if status == "A" else old
            if status.startswith("R"):
                self.files[next(words)] = old
        for path in self._words("ls-files", "--others", "--exclude-standard"):
            self.files.setdefault(path, None)
        self._lines = cache(self._changed_lines)
        self._weakened = cache(self._changed_tests)
        self._support = tuple(self._support_folders())

    def touch(self, source: Source, mutant: Mutant) -> bool:
        lines = range(source.line(mutant.start), source.line(max(mutant.start, mutant.end - 1)) + 1)
        return source.path in self.files and not self._lines(source).isdisjoint(lines)

    def may_weaken(self, test: str) -> bool:
        """Whether the test with this id has changed, or something that it relies on."""
        path, _, name = test.partition("::")
        if path.startswith(self._support):
            return True
        if path not in self.files:
            return False
        names = self._weakened(path)
        # By its last name alone, since an inherited test is collected under another class.
        name = name.partition("[")[0].rpartition("::")[2]
        return names is None or name in names or (bool(names) and not name.startswith("test"))

    def touch_tests(self) -> bool:
        tests = (path for path, old in self.files.items() if old and _is_test_file(path))
        return bool(self._support) or any(self._weakened(path) != set() for path in tests)

    def _changed_lines(self, source: Source) -> set[int]:
        new = [line.rstrip("\r") for line in source.text.split("\n")]
        text = self._old(source.path).decode(source.encoding, "replace").removeprefix("\ufeff")
        old = [line.rstrip("\r") for line in text.split("\n")]
        matcher = difflib.SequenceMatcher(None, old, new)
        same = {b + n + 1 for _, b, size in matcher.get_matching_blocks() for n in range(size)}
        return set(range(1, len(new) + 1)) - same

    def _changed_tests(self, path: str) -> set[str] | None:
        """The test functions that changed or went. None if anything else in the file did."""
        try:
            old, new = _parts(self._old(path)), _parts((self._root / path).read_bytes())
        except (OSError, SyntaxError, ValueError, RecursionError):
            return None
        if not old[1] <= new[1] or old[2] != new[2]:
            return None
        return {
            name.rpartition("::")[2] for name, code in old[0].items() if new[0].get(name) != code
        }

    def _support_folders(self) -> Iterator[str]:
        """Folders whose tests share a changed conftest, helper, data file or setting."""
        for name, old in self.files.items():
            path = PurePosixPath(name)
            folders = [parent for parent in path.parents if parent.name in TEST_FOLDERS]
            if path.name == "conftest.py":
                yield name.removesuffix(path.name)
            elif name == "pytest.ini" or (name == "pyproject.toml" and self._settings_changed()):
                yield ""
            elif old and folders and not _is_test_file(name):
                yield f"{folders[-1]}/"

    def _settings_changed(self) -> bool:
        try:
            texts = self._old("pyproject.toml"), (self._root / "pyproject.toml").read_bytes()
            old, new = (tomllib.loads(text.decode("utf-8-sig")).get("tool", {}) for text in texts)
        except (OSError, ValueError):
            return True
        return bool(old.get("pytest") != new.get("pytest"))

    def _old(self, path: str) -> bytes:
        old = self.files[path]
        return (old and self._git("cat-file", "blob", f"{self._base}:./{old}")) or b""

    def _merge_base(self, revision: str) -> str:
        shallow = self._git("rev-parse", "--is-shallow-repository")
        if shallow is None:
            raise UsageError(f"--since needs a git repository, and git finds none at {self._root}.")
        commit = self._git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        if commit and (base := self._git("merge-base", commit.decode().strip(), "HEAD")):
            return base.decode().strip()
        if shallow.startswith(b"true"):
            raise UsageError(_SHALLOW.format(revision))
        if commit:
            raise UsageError(
                f"{revision} and HEAD have no commit in common. Give another revision."
            )
        if revision == "HEAD":  # before the first commit all is new: compare with the empty tree
            return self._output("hash-object", "-t", "tree", os.devnull).decode().strip()
        raise UsageError(f"git knows no revision {revision}. Fetch it, or try origin/{revision}.")

    def _words(self, command: str, *arguments: str) -> list[str]:
        output = self._output(command, "-z", *arguments)
        return [os.fsdecode(word) for word in output.split(b"\0")[:-1]]

    def _output(self, command: str, *arguments: str) -> bytes:
        output = self._git(command, *arguments)
        if output is None:
            raise UsageError(f"`git {command}` failed in {self._root}. Check `git status`.")
        return output

    def _git(self, *arguments: str) -> bytes | None:
        try:
            done = subprocess.run(
                ["git", "--no-optional-locks", *arguments], cwd=self._root, capture_output=True
            )
        except FileNotFoundError:
            raise UsageError("--since needs git, which is not on PATH.") from None
        return None if done.returncode else done.stdout


def _is_test_file(path: str) -> bool:
    return any(map(PurePosixPath(path).match, ("test_*.py", "*_test.py", "tests.py")))


def _parts(text: bytes) -> tuple[dict[str, str], set[str], list[str]]:
    """A test file's tests by name, the names that it imports, and all its other code."""
    tests, imports, rest = dict[str, str](), set[str](), list[str]()

    def sort(body: list[ast.stmt], prefix: str) -> None:
        for node in body:
            if isinstance(node, FUNCTIONS) and node.name.startswith("test"):
                tests[prefix + node.name] = ast.dump(node)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                imports.update(f"{getattr(node, 'module', '')} {ast.dump(n)}" for n in node.names)
            elif isinstance(node, ast.ClassDef):
                rest.extend(map(ast.dump, (*node.bases, *node.decorator_list)))
                sort(node.body, f"{prefix}{node.name}::")
            else:
                rest.append(ast.dump(node))

    with warnings.catch_warnings(action="ignore"):
        sort(ast.parse(text).body, "")
    return tests, imports, rest
