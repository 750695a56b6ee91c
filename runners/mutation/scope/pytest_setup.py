"""What the project's files say of its suite: tests inside modules, and a missing set-up."""

import ast
import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from redproof.reports.exits import NoEvidenceError
from redproof.reports.mutation.model import Source
from redproof.reports.wording import some
from redproof.runners.checkout.configuration import read_bytes
from redproof.runners.checkout.files import is_test_file
from redproof.runners.guest.sites import FUNCTIONS
from redproof.runners.mutation.mutants.tree import last_name, parse
from redproof.runners.mutation.scope.project import Project

_DJANGO = (
    "Install pytest-django, and put this in pyproject.toml:\n  [tool.pytest.ini_options]\n"
    '  DJANGO_SETTINGS_MODULE = "{}"\n  python_files = ["tests.py", "test_*.py"]'
)


def inline_tests(project: Project, source: Source, arguments: Sequence[str]) -> set[str]:
    """The top-level functions and classes of a module that pytest takes for tests or fixtures."""
    pytest = project.pytest
    words = (*arguments, *pytest.words("testpaths"))
    named = {os.path.normpath(word.partition("::")[0]) for word in words}
    if source.path not in named and not is_test_file(source.path, pytest.test_files):
        return set()

    def is_test(node: ast.stmt) -> bool:
        if isinstance(node, FUNCTIONS):
            patterns = pytest.words("python_functions", "test")
            is_part = "fixture" in map(last_name, node.decorator_list)
        elif isinstance(node, ast.ClassDef):
            patterns = pytest.words("python_classes", "Test")
            is_part = any(last_name(base).endswith("TestCase") for base in node.bases)
        else:
            return False
        name = node.name
        return is_part or any(name.startswith(each) or fnmatchcase(name, each) for each in patterns)

    body = parse(source).body
    # A file of nothing but tests was named in order to mutate them.
    is_test_module = is_test_file(source.path)
    return {vars(node)["name"] for node in body if is_test(node) and not is_test_module}


def require_set_up(project: Project, arguments: Sequence[str]) -> None:
    """Say what to do next, where plain pytest would surely run nothing."""
    pytest, names = project.pytest, {path: os.path.basename(path) for path in project.files}
    others = (n.startswith("test") and not n.endswith(".py") for n in names.values())  # a plugin's
    unseen = any("test" in path for path in project.unseen)
    if arguments or pytest.values or "conftest.py" in names.values() or unseen or any(others):
        return
    found = [path for path in names if is_test_file(path)]
    missed = [path for path, name in names.items() if re.fullmatch(r"test.*\.py", name)]
    manage = read_bytes(project.root / "manage.py").decode(errors="replace")
    django = re.search(r"""DJANGO_SETTINGS_MODULE["'],\s*["']([\w.]+)""", manage)
    if django and not {"DJANGO_SETTINGS_MODULE", "PYTEST_ADDOPTS"} & os.environ.keys():
        texts = b"".join(read_bytes(project.root / path) for path in found)
        if not found or (b"django.test" in texts and b"django.setup" not in texts):
            steps = _DJANGO.format(django[1])
            raise NoEvidenceError(f"pytest is not set up for this Django project. {steps}")
    if not found and "PYTEST_ADDOPTS" not in os.environ:
        raise NoEvidenceError(
            f"pytest would not collect {some(missed)}. Put this in pyproject.toml:\n"
            '  [tool.pytest.ini_options]\n  python_files = ["test*.py"]'
            if missed
            else "this project has no tests that pytest would find. Write one in a file such as "
            "tests/test_app.py, see that `pytest` passes, and run redproof again."
        )
