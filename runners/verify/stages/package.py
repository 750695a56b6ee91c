"""Build the wheel, install it, and add what the tests need."""

import os
import shutil
import zipfile
from pathlib import PurePosixPath
from typing import Any

from packaging.requirements import InvalidRequirement
from packaging.utils import canonicalize_name

from redproof.fixtures.tomlfile import convert
from redproof.reports.receipt.model import Result
from redproof.reports.wording import some
from redproof.runners.verify.environment import CleanEnvironment
from redproof.runners.verify.release import Release
from redproof.runners.verify.requirements import find_needs, parsed
from redproof.runners.verify.settings import FILE
from redproof.runners.verify.sources import DIST, digest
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
    dist, snapshot = work.folder / "dist", release.snapshot
    excluded = snapshot.add_excluded(release.tree(work))
    arguments = (*release.settings.build_args, f"--outdir={dist}", str(release.tree(work)))
    work.must("The build", work.tool("build", *arguments, cwd=work.empty, env=_tied(release, work)))
    wheels = list(dist.glob("*.whl"))
    if len(wheels) != 1:
        raise work.stop(f"The build made {len(wheels)} wheels, not one.")
    try:
        # What is shipped is a source, whatever `exclude` says.
        twins = Wheel(wheels[0], snapshot.digests | excluded).twins if excluded else {}
        for name in sorted(excluded.keys() & twins.values()):
            snapshot.add(name)
        release.wheel = Wheel(wheels[0], snapshot.digests)
    except (zipfile.BadZipFile, StopIteration, InvalidRequirement) as error:
        raise work.stop(f"{wheels[0].name} is not a valid wheel: {error!r}.") from None
    shutil.copytree(dist, release.root / DIST)
    for path in sorted(filter(lambda each: each.is_file(), dist.iterdir())):
        work.artifacts[f"{DIST}/{path.name}"] = digest(path)
    work.counts["files"] = len(release.wheel.digests)
    _check_contents(release, work)


def _tied(release: Release, work: Work) -> dict[str, str]:
    """Variables for the build's pip, if it is to install a name that has an origin of its own."""
    table = convert(release.document.get("build-system", {}), dict[str, Any], FILE, "build-system")
    wanted = [*parsed(table.get("requires", []))]
    if release.origins.keys().isdisjoint(canonicalize_name(each.name) for each in wanted):
        return {}
    [file] = release.constraints(work, wanted)
    return {"PIP_CONSTRAINT": f"{os.environ.get('PIP_CONSTRAINT', '')} {file.as_uri()}"}


def _check_contents(release: Release, work: Work) -> None:
    wheel = release.wheel
    if not wheel.modules:
        work.find("The wheel holds no module.", Result.EMPTY)
    left_out = wheel.left_out(release.settings.unshipped)
    shipped = {PurePosixPath(file).name for file in wheel.digests}
    others = []
    for source in left_out:
        name = PurePosixPath(source).name
        if name in wheel.strings and name not in shipped and not name.startswith((".", "README")):
            work.find(
                f"{source} is missing from the wheel, and {wheel.strings[name]} names it. "
                "Ship it, or list it in `unshipped`."
            )
        else:
            others.append(source)
    if others:
        work.notes.append(f"In a package's folder, but not in the wheel: {some(others)}.")


def install(release: Release, work: Work) -> None:
    wheel = release.wheel
    environment = CleanEnvironment(release.scratch / "env", wheel, release.settings.env)
    release.environment = environment
    release.install(environment, work)
    if altered := environment.altered():
        raise work.stop(f"Not installed as the wheel holds it: {some(altered)}.")
    # A script that declares an extra is tried with that, among the entry points.
    scripts = [each for each in wheel.entry_points if each.pattern.match(each.value)]
    later = {each.module for each in scripts if each.extras}
    later -= {each.module for each in scripts if not each.extras}
    tops = [name for name in wheel.tops if name not in later]
    with release.with_tools(work):
        command = [str(environment.python), "-I", "-c", _IMPORT, str(environment.site), *tops]
        work.must("Importing the wheel", work.run(command, work.empty, environment.variables))
    work.counts["imported"] = len(tops)


def dependencies(release: Release, work: Work) -> None:
    wheel, environment, tree = release.wheel, release.environment, release.tree(work)
    needs = find_needs(release.settings, release.document, wheel.extras, tree)
    if not any(needs):
        raise AbsentError("no test dependencies")
    if needs.files:  # apart, since a file with hashes would demand them of the wheel too
        texts = ((tree / file).read_text("utf-8-sig", "replace") for file in needs.files)
        tied = release.constraints(work, [*parsed("\n".join(texts).splitlines())])
        options = [f"--constraint={file}" for file in tied]
        environment.install(work, *options, *(f"--requirement={f}" for f in needs.files), cwd=tree)
    if needs.extras or needs.requirements:
        release.install(environment, work, needs.extras, needs.requirements)
    if environment.altered():  # as by `-e .`, or a test tool that requires an older release
        environment.install(work, "--force-reinstall", "--no-deps", wheel.path, cwd=work.empty)
    if altered := environment.altered():
        work.find(f"Not installed as the wheel holds it: {some(altered)}.")
    work.counts["packages"] = len(environment.distributions())
