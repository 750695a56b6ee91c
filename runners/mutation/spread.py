"""Take reach on several workers at once, for a suite that its user runs with xdist's `-n`."""

import argparse
from array import array
from collections.abc import Sequence

from redproof.runners.mutation.baseline import Baseline


def parts_allowed(pytest_args: Sequence[str], workers: int) -> int:
    """Only the user can say that tests do not depend on each other."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-n", "--numprocesses", nargs="?", default="1", const="1")
    asked = parser.parse_known_args(pytest_args)[0].numprocesses
    return max(1, min(workers, int(asked))) if asked.isdecimal() else workers


def joined(parts: Sequence[Baseline]) -> Baseline:
    """Enough of a whole baseline to say what is covered, and by which tests."""
    whole, *others = parts
    for part in others:
        offset = len(whole.tests)
        whole.tests += part.tests
        for probe, tests in part.reach.items():
            whole.reach.setdefault(probe, array("I")).extend(offset + index for index in tests)
        whole.blind.update(offset + index for index in part.blind)
        whole.flaky.update(offset + index for index in part.flaky)
        whole.static |= part.static
        whole.outside |= part.outside
    return whole
