"""What the shipped code may take for granted: its declared dependencies, and its own files."""

import zipfile
from pathlib import PurePosixPath
from types import SimpleNamespace

import pytest

from redproof.runners.verify.imports import undeclared
from redproof.runners.verify.wheel import Wheel


def distribution(*files, requires=None):
    return SimpleNamespace(files=[*map(PurePosixPath, files)] or None, requires=requires)


INSTALLED = {
    "app": distribution("app/__init__.py"),
    "pytest": distribution("pytest/__init__.py", requires=["packaging"]),
    "packaging": distribution("packaging/version.py", "packaging/py.typed"),
    "pyyaml": distribution("yaml/__init__.py"),
    "client": distribution("client.py", requires=["PyYAML; extra == 'yaml'", "app"]),
    "protobuf": distribution("google/protobuf/__init__.py"),
    "cloud": distribution("google/cloud/__init__.py"),
    "unlisted": distribution(),
}


@pytest.fixture
def found(tmp_path):
    def run(code, *requires, file="app/core.py", entries="", optional=()):
        extras = [line.split("'")[1] for line in requires if "extra" in line]
        lines = [f"Requires-Dist: {line}" for line in requires]
        lines += (f"Provides-Extra: {extra}" for extra in extras)
        with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
            wheel.writestr(file, code)
            wheel.writestr("app-1.dist-info/METADATA", "\n".join(["Name: app", *lines]))
            wheel.writestr("app-1.dist-info/entry_points.txt", entries)
        problems = undeclared(Wheel(tmp_path / "a.whl", {}), INSTALLED, optional)
        return [problem.partition(". Declare")[0] for problem in problems]

    return run


@pytest.mark.parametrize(
    "code",
    [
        "import os, packaging.version as v; import packaging",
        "from packaging import version",
        "def f(): from packaging.version import Version",
        "if mode == 'x': import packaging",
        "f = lambda: importlib.import_module('packaging.version')",
        "try: import packaging\nexcept KeyError: pass",
        "with lock: import packaging",
        "for name in ('json', 'packaging'): importlib.import_module(name)",
        "KINDS = {'a': 'packaging.version:parse'}; __import__(KINDS[kind].split(':')[0])",
        "import_module(f'packaging.{part}')",
    ],
)
def test_an_import_that_only_pytest_supplies_is_named(found, code):
    assert found(code) == ["app/core.py:1 imports `packaging`, and only the tests bring packaging"]


@pytest.mark.parametrize(
    "code",
    [
        "import json, app.other, __main__; from . import yaml; from .yaml import a",
        "try: import yaml\nexcept (OSError, ImportError): yaml = None",
        "try: import yaml\nexcept: pass",
        "with contextlib.suppress(ModuleNotFoundError): import yaml",
        "if typing.TYPE_CHECKING: import yaml",
        "if sys.version_info < (3, 9): import yaml",
        "if HAS_YAML: import yaml",
        "import_module('.yaml', 'app'); print('yaml')",
        "def f(): import nowhere",
        "import_module(f'app.{name}'); import_module('app.' + name); KINDS = ['yaml']",
        "import_module(name); print('no yaml here', 'nowhere')",
    ],
)
def test_one_that_is_guarded_is_not(found, code):
    assert found(code) == []


@pytest.mark.parametrize(
    ("name", "requires", "declared"),
    [
        ("yaml", ["PyYAML"], True),
        ("yaml", ["client[yaml]"], True),
        ("yaml", ["client"], False),
        ("yaml", ["PyYAML; python_version < '3'"], False),
        ("yaml", ["PyYAML; extra == 'yaml'"], True),
        ("yaml", ["PyYAML; extra == 'unit-tests'"], False),
        ("yaml", ["PyYAML; extra == 'dev'", "app[dev]; extra == 'all'"], False),
        ("packaging", ["pytest"], True),
        ("packaging", ["pytest; extra == 'plugin'"], False),
        ("google.protobuf", ["protobuf"], True),
        ("google.cloud", ["protobuf"], False),
        ("nowhere", [], False),
        ("nowhere", ["absent; extra == 'more'"], True),
        ("nowhere", ["absent; sys_platform == 'none'"], True),
    ],
)
def test_what_counts_as_declared(found, name, requires, declared):
    assert (found(f"import {name}", *requires) == []) == declared


def test_plugins_and_helpers_for_tests_may_import_their_hosts(found):
    assert found("import pytest, yaml", file="app/testing.py") == []
    assert found("import pytest, yaml", entries="[pytest11]\na = app.core") == []
    assert len(found("import pytest, packaging", entries="[pytest11]\na = app.plugin")) == 1
    assert found("import flake8.api", entries="[flake8.extension]\na = app.core:A") == []
    assert found("import yaml.loader", optional=["yaml"]) == []


@pytest.mark.usefixtures("unzipped")
def test_a_green_suite_does_not_pass_what_works_only_beside_the_sources(project):
    code = """
        import os, packaging
        def words(): return open(os.path.join("data", "words.txt")).read()
        def load(path="rules.txt"): return open(path).read()
        def greeting(language): return open(f"lang/{language}.txt").read()
        def save(): open("out.txt", "w").close(); os.close(os.open("dev.txt", 0))
    """
    test = """
        import os, subprocess, sys, app.core as core
        def test_it():
            assert core.words() == core.load("examples/rules.txt") == "x"
            core.save()
            child = "import app.core; app.core.greeting('en')"
            subprocess.run([sys.executable, "-c", child], check=True)
            open(os.open("data/words.txt", 0)).close()
    """
    files = dict.fromkeys(("data/words.txt", "examples/rules.txt", "out.txt", "dev.txt"), "x")
    files |= {"lang/en.txt": "x", "app/__init__.py": "", "app/core.py": code, "test_a.py": test}
    stage = (
        project(files, "[tool.redproof.verify]\nunshipped = ['dev.txt']").verify().stage("tests")
    )
    assert stage["counts"] == {"passed": 1}
    assert [reason.split(",")[0] for reason in stage["reasons"]] == [
        "app/core.py opened data/words.txt in the sources",
        "app/core.py opened lang/en.txt in the sources",
        "app/core.py:2 imports `packaging`",
    ]
