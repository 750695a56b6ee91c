"""Build the wheel, install it, and add what the tests need."""

import ast
import shutil
import zipfile
from pathlib import PurePosixPath

from packaging.requirements import InvalidRequirement

from redproof.reports.exits import UsageError
from redproof.reports.receipt.model import Result
from redproof.reports.receipt.summary import some
from redproof.runners.verify.environment import Environment
from redproof.runners.verify.release import FOLDER, Release
from redproof.runners.verify.requirements import find_needs
from redproof.runners.verify.sources import digest
from redproof.runners.verify.wheel import Wheel
from redproof.runners.verify.work import AbsentError, Work

_IMPORT = """import importlib, sys
for name in sys.argv[2:]:
    file = importlib.import_module(name).__spec__.origin
    print(name, "is", file)
    if not file.startswith(sys.argv[1]):
        sys.exit(name + " is not the installed copy")
"""


def build(release: Release, work: Work) -> None:
    """An sdist, and the wheel from that, as `python -m build` does for a release."""
    dist = work.folder / "dist"
    arguments = (*release.settings.build_args, f"--outdir={dist}", str(release.tree(work)))
    work.must("The build", work.tool("build", *arguments, cwd=work.empty))
    wheels = list(dist.glob("*.whl"))
    if len(wheels) != 1:
        raise work.stop(f"The build made {len(wheels)} wheels, not one.")
    try:
        release.wheel = Wheel(wheels[0], release.snapshot.digests)
    except (zipfile.BadZipFile, StopIteration, InvalidRequirement) as error:
        raise work.stop(f"{wheels[0].name} is not a valid wheel: {error!r}.") from None
    shutil.copytree(dist, release.root / FOLDER / "dist")
    for path in sorted(filter(lambda each: each.is_file(), dist.iterdir())):
        work.artifacts[f"{FOLDER}/dist/{path.name}"] = digest(path)
    work.counts["files"] = len(release.wheel.digests)
    _check_contents(release, work)


def _check_contents(release: Release, work: Work) -> None:
    wheel = release.wheel
    if not wheel.modules:
        work.find("The wheel holds no module.", Result.EMPTY)
    left_out = wheel.left_out(release.settings.unshipped)
    named = {
        node.value.rpartition("/")[2]: file
        for file, node in (wheel.nodes() if left_out else ())
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    shipped = {PurePosixPath(file).name for file in wheel.digests}
    others = []
    for source in left_out:
        name = PurePosixPath(source).name
        if name in named and name not in shipped and not name.startswith((".", "README")):
            work.find(
                f"{source} is missing from the wheel, and {named[name]} names it. "
                "Ship it, or list it in `unshipped`."
            )
        else:
            others.append(source)
    if others:
        work.notes.append(f"In a package's folder, but not in the wheel: {some(others)}.")


def install(release: Release, work: Work) -> None:
    wheel = release.wheel
    environment = Environment(release.scratch / "env", wheel, release.settings.env)
    release.environment = environment
    environment.install(work, wheel.path, cwd=work.empty)
    if altered := environment.altered():
        raise work.stop(f"Not installed as the wheel holds it: {some(altered)}.")
    with release.lend(work):
        command = [str(environment.python), "-I", "-c", _IMPORT, str(environment.site), *wheel.tops]
        work.must("Importing the wheel", work.run(command, work.empty, environment.variables))
    work.counts["imported"] = len(wheel.tops)


def dependencies(release: Release, work: Work) -> None:
    wheel, environment, tree = release.wheel, release.environment, release.tree(work)
    try:
        needs = find_needs(release.settings, release.document, wheel.extras, tree)
    except UsageError as error:
        raise work.stop(str(error)) from None
    if not any(needs):
        raise AbsentError("no test dependencies")
    if needs.files:  # apart, since a file with hashes would demand them of the wheel too
        environment.install(work, *(f"--requirement={file}" for file in needs.files), cwd=tree)
    if needs.extras or needs.requirements:
        extras = f"[{','.join(needs.extras)}]" if needs.extras else ""
        environment.install(work, "--", f"{wheel.path}{extras}", *needs.requirements, cwd=tree)
    if environment.altered():  # as by `-e .`, or a test tool that requires an older release
        environment.install(work, "--force-reinstall", "--no-deps", wheel.path, cwd=work.empty)
    if altered := environment.altered():
        work.find(f"Not installed as the wheel holds it: {some(altered)}.")
    work.counts["packages"] = len(environment.distributions())
