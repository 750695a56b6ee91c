"""Entry points of every group, and those that declare an extra."""

import pytest

pytestmark = pytest.mark.usefixtures("unzipped")

NO_SUITE = ("--skip", "tests", "--skip", "mutation")
FILES = {
    "app/__init__.py": "",
    "app/plain.py": "class A:\n  def b(): pass",
    "app/hosted.py": "import absent_host\nfrom os import sep as renamed\nvalue = 1\ndef f(): pass",
    "app/broken.py": "import app.gone",
    "app/tests_plugin.py": "import pytest",
}
SOUND = ["app.plain:A.b", "app.hosted", "app.hosted:renamed", "app.hosted:value", "json:loads"]
BROKEN = ["app.plian", "app.plain:B", "app.hosted:g", "app.broken", "other.module:f"]


def entries(*lines):
    return "entries = '''\n" + "\n".join(lines) + "\n'''\n"


def test_a_plugin_must_name_what_is_there(project):
    lines = [f"e{n} = {value}" for n, value in enumerate(SOUND + BROKEN)]
    settings = entries("[host.plugins]", *lines, "[pytest11]", "p = app.tests_plugin")
    stage = project(FILES, settings).verify(*NO_SUITE).stage("entry-points")
    assert stage["counts"] == {"passed": len(SOUND) + 1}
    assert [reason.split("`")[1].split()[-1] for reason in stage["reasons"]] == BROKEN


def test_a_module_below_a_package_that_needs_its_host_is_looked_for(tmp_path, monkeypatch):
    from redproof.runners.verify.inside.load import load

    (tmp_path / "guest").mkdir()
    (tmp_path / "guest/__init__.py").write_text("import absent_host")
    (tmp_path / "guest/inner.py").write_text("from .other import *")
    monkeypatch.syspath_prepend(tmp_path)
    load("guest.inner:anything", ["guest"])
    with pytest.raises(SystemExit, match=r"guest\.outer is not there"):
        load("guest.outer", ["guest"])


@pytest.mark.parametrize(
    ("value", "reason"),
    [("app-plain:A", "is not of the form"), ("app.plain [none]", "the extra `none`, which")],
)
def test_an_entry_that_no_host_could_use_is_named(project, value, reason):
    run = project({"app/__init__.py": ""}, entries("[gui_scripts]", f"a = {value}"))
    result, reasons = run.verify(*NO_SUITE).verdict("entry-points")
    assert (result, reason in reasons) == ("failed", True)


def test_a_script_is_run_with_the_extra_that_it_declares(project, unzipped, monkeypatch):
    from redproof.runners.verify.environment import CleanEnvironment, script

    def install(environment, work, *arguments, unzip=CleanEnvironment.install, **options):
        unzip(environment, work, *arguments, **options)
        if arguments[-1].endswith("[d]"):
            (environment.site / "extra.py").touch()
        for name in ("daemon", "forgetful"):
            path = environment.python.with_name(name)
            path.write_text(script(environment.python, "-m", "daemon"))
            path.chmod(0o755)

    monkeypatch.setattr(CleanEnvironment, "install", install)
    code = "import extra\nif __name__ == '__main__': print('usage')"
    settings = "scripts = { daemon = 'daemon:main [d]', forgetful = 'app:main' }\n"
    app = project(
        {"app/__init__.py": "", "src/daemon.py": code}, settings + "metadata = 'Provides-Extra: d'"
    )
    run = app.verify(*NO_SUITE)
    assert (run.verdict("install")[0], run.stage("entry-points")["counts"]) == (
        "passed",
        {"passed": 2},
    )
    [reason] = run.stage("entry-points")["reasons"]
    assert reason.startswith("`forgetful --help` exited with 1. A script that needs an extra")
