"""A name that the project ties to a folder, a repository or an index is asked of nothing else."""

import shutil
import zipfile
from pathlib import Path

import pytest

from redproof.reports.exits import UsageError
from redproof.runners.verify.environment import CleanEnvironment
from redproof.runners.verify.origins import Index, find_origins
from redproof.runners.verify.work import Work

NO_SUITE = ("--skip", "tests", "--skip", "mutation")
SOURCES = """
    [tool.uv.sources]
    Kit = { path = "../kit", editable = true }
    tagged = { git = "git@example.invalid:a/b", tag = "v1", subdirectory = "c" }
    newest = { git = "https://example.invalid/d" }
    archive = { url = "https://example.invalid/e.tar.gz" }
    own = [{ path = "no", marker = "os_name == 'none'" }, { index = "ours" }]
    member = { workspace = true }
    [tool.poetry.group.test.dependencies]
    poem = { path = "poem", develop = true }
    plain = { version = "^1" }
    other = "*"
"""
WORKSPACE = """
    [tool.uv]
    workspace = { members = ["*"], exclude = ["kit"] }
    index = [{ name = "ours", url = "https://example.invalid/simple" }]
    sources = { inherited = { path = "a.whl" }, kit = { path = "elsewhere" } }
"""


def test_every_kind_of_source_is_read(project):
    app = project(settings=SOURCES)
    app.write(
        {
            "../pyproject.toml": WORKSPACE,
            "../kit/pyproject.toml": "[tool.uv.sources]\ndeep = { path = 'deep' }",
            "../second/pyproject.toml": "[project]\nname = 'Member'",
        }
    )
    top = app.root.parent
    assert find_origins(app.root) == {
        "kit": top / "kit",
        "deep": top / "kit/deep",
        "member": top / "second",
        "inherited": top / "a.whl",
        "poem": app.root / "poem",
        "tagged": "git+ssh://git@example.invalid/a/b@v1#subdirectory=c",
        "newest": "git+https://example.invalid/d",
        "archive": "https://example.invalid/e.tar.gz",
        "own": Index("https://example.invalid/simple", "ours"),
    }


@pytest.mark.parametrize("source", ["workspace = true", "index = 'gone'", "marker = '?'"])
def test_a_source_that_leads_nowhere_is_refused(project, source):
    app = project({"../pyproject.toml": "not toml"}, f"[tool.uv.sources]\nkit = {{ {source} }}")
    with pytest.raises(UsageError, match="the source of `kit`"):
        find_origins(app.root)


@pytest.mark.usefixtures("unzipped")
def test_pip_is_tied_to_copies_and_to_what_an_index_of_its_own_gave(project, monkeypatch):
    tied, asked = [], []

    def install(environment, work, *arguments, unzip=CleanEnvironment.install, **options):
        text = Path(arguments[0].removeprefix("--constraint=")).read_text()
        tied.append(dict(line.split(" @ ") for line in text.splitlines()))
        assert Path(tied[-1]["beside"].removeprefix("file://"), "setup.py").exists()
        unzip(environment, work, *arguments, **options)

    def tool(work, module, *arguments, usual=Work.tool, **options):
        asked.append((module, options.get("env"), arguments[4:]))
        if module != "pip":
            return usual(work, module, *arguments, **options)
        Path(folder := arguments[3].removeprefix("--dest=")).mkdir()
        Path(folder, "own-2.whl").touch()
        return work.run(["true"], work.empty, {})

    monkeypatch.setattr(CleanEnvironment, "install", install)
    monkeypatch.setattr(Work, "tool", tool)
    settings = """
        metadata = "Requires-Dist: flat; os_name != 'none'"
        [tool.uv]
        index = [{ name = "a", url = "file:///simple" }, { name = "b", url = "w", format = "flat" }]
        [tool.uv.sources]
        inside = { path = "kit" }
        beside = { path = "../beside" }
        far = { url = "file:///far.zip" }
        own = { index = "a" }
        flat = { index = "b" }
    """
    files = {"app/__init__.py": "", "kit/setup.py": "", "../beside/setup.py": ""}
    app = project(files | {"requirements-test.txt": "# Ours\nown>=2  # why\n"}, settings)
    text = (app.root / "pyproject.toml").read_text()
    app.write({"pyproject.toml": text.replace("requires = []", "requires = ['Inside']")})
    run = app.verify(*NO_SUITE)
    assert run.verdict("dependencies") == ("passed", "")
    always = ["inside", "beside", "far"]
    assert [list(each) for each in tied] == [[*always, "flat"], [*always, "own"]]
    assert not any(
        url.startswith(app.root.parent.as_uri()) for each in tied for url in each.values()
    )
    assert asked[0][1]["PIP_CONSTRAINT"].endswith("/constraints.txt")
    assert [words for _, _, words in asked[1:]] == [
        ("--no-index", f"--find-links={(app.root / 'w').as_uri()}", "flat"),
        ("--index-url=file:///simple", "own>=2"),
    ]


@pytest.mark.thorough
def test_pip_takes_the_local_project_though_a_newer_one_is_on_offer(project, tmp_path, monkeypatch):
    settings = """
        [dependency-groups]
        test = ["kit"]
        [tool.uv.sources]
        kit = { path = "kit" }
        [tool.redproof.verify]
        build_args = ["--wheel", "--no-isolation"]
    """
    app = project({"app/__init__.py": ""}, settings)
    shutil.copytree(app.root / "tools", app.root / "kit/tools")
    shutil.copy(app.root / "pyproject.toml", app.root / "kit")
    backend = (app.root / "tools/backend.py").read_text().replace("app", "kit")
    head = (app.root / "pyproject.toml").read_text().partition("[dependency")[0]
    app.write({"kit/tools/backend.py": backend, "kit/pyproject.toml": head.replace("app", "kit")})
    with zipfile.ZipFile(tmp_path / "kit-9-py3-none-any.whl", "w") as impostor:
        impostor.writestr(
            "kit-9.dist-info/METADATA", "Metadata-Version: 2.1\nName: kit\nVersion: 9"
        )
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    run = app.verify(*NO_SUITE)
    assert (run.verdict("dependencies"), run.receipt["packages"]["kit"]) == (("passed", ""), "1")
