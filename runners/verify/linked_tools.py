"""Link pytest or redproof, with what they require, from our environment into the clean one.

That needs no index, and works however redproof was installed. The links last for one stage, since
they could hide a dependency that the project forgot to declare.
"""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from redproof.runners.verify.environment import CleanEnvironment, script
from redproof.runners.verify.work import Work

_PACKAGES = ("cases", "fixtures", "injectors", "reports", "runners")
_SCRIPTS = {"pytest": "pytest", "redproof": "redproof.runners"}


@contextlib.contextmanager
def linking(
    environment: CleanEnvironment, work: Work, names: Iterable[str]
) -> Iterator[dict[str, Distribution]]:
    """Gives all that the environment then has."""
    folder = Path(tempfile.mkdtemp(prefix="linked", dir=work.folder))
    linked = _missing(environment, work, names)
    for name, each in linked.items():
        _link(name, each, folder, work)
    scripts = {
        environment.python.with_name(name): script(environment.python, "-P", "-m", module)
        for name, module in _SCRIPTS.items()
        if name in linked and not environment.python.with_name(name).exists()
    }
    site, folder_name = ascii(str(environment.site)), ascii(str(folder))
    ahead = f"import sys; sys.path.insert(sys.path.index({site}), {folder_name})\n"
    with environment.holding({Path("redproof-linked.pth"): ahead, **scripts}):
        for path in scripts:
            path.chmod(0o755)
        yield environment.distributions() | linked


def _missing(
    environment: CleanEnvironment, work: Work, names: Iterable[str]
) -> dict[str, Distribution]:
    """What the environment lacks, or has in a version that will not do."""
    present = environment.distributions()
    exact = f"redproof=={distribution('redproof').version}"  # we read its reports
    wanted = [Requirement(exact if name == "redproof" else name) for name in names]
    linked: dict[str, Distribution] = {}
    followed = set()
    while wanted:
        requirement = wanted.pop()
        name = canonicalize_name(requirement.name)
        if name in present and (
            name == environment.wheel.name
            or requirement.specifier.contains(present[name].version, prereleases=True)
        ):
            continue
        try:
            linked[name] = distribution(name)
        except PackageNotFoundError:
            raise work.stop(f"redproof needs {name}, which is missing. Install it.") from None
        for extra in {"", *requirement.extras}:
            if (name, extra) not in followed:
                followed.add((name, extra))
                needs = map(Requirement, linked[name].requires or [])
                wanted += (n for n in needs if not n.marker or n.marker.evaluate({"extra": extra}))
    return linked


def _link(name: str, linked: Distribution, folder: Path, work: Work) -> None:
    if not linked.files:
        raise work.stop(f"{name} does not list its files. Install it with pip or uv.")
    tops = {file.parts[0] for file in linked.files} - {"..", "/", "__pycache__"}
    if name == "redproof":  # an editable install lists none of its code
        tops = {top for top in tops if top.endswith(".dist-info")}
        (folder / name).mkdir()
        for package in _PACKAGES:
            spec = find_spec(f"redproof.{package}")
            assert spec and spec.origin  # noqa: PT018
            (folder / name / package).symlink_to(Path(spec.origin).parent)
    for top in tops:
        if not os.path.lexists(folder / top):
            (folder / top).symlink_to(str(linked.locate_file(top)))
