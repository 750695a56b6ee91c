"""Time `redproof mutate` on a generated project, and on one with ten times the modules and tests.

python benchmarks/scale.py [--modules N]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from subjects import Timing, our_report, timed

MODULE = """\
LIMIT = {n} + 10


def clamp(value, low):
    return low if value < low else min(value, LIMIT)


class Queue:
    def __init__(self):
        self.items = []

    def put(self, item):
        if len(self.items) >= 2:
            raise ValueError("full")
        self.items.append(clamp(item, 0))
"""
TESTS = """\
import pytest
from app.part_{n} import Queue, clamp


@pytest.mark.parametrize(("value", "result"), [(-1, 0), (5, 5), (10**6, {n} + 10)])
def test_clamp(value, result):
    assert clamp(value, 0) == result


def test_queue():
    queue = Queue()
    queue.put(1)
    queue.put(-2)
    with pytest.raises(ValueError):
        queue.put(3)
    assert queue.items == [1, 0]
"""


def measure(modules: int) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        (project / "app").mkdir()
        (project / "tests").mkdir()
        (project / "app" / "__init__.py").touch()
        for n in range(modules):
            (project / "app" / f"part_{n}.py").write_text(MODULE.format(n=n))
            (project / "tests" / f"test_part_{n}.py").write_text(TESTS.format(n=n))
        timing = timed(project, sys.executable, "-m", "redproof.runners", "mutate", "--jobs=2")
        report = json.loads(our_report(project).read_bytes())
    mutants = sum(len(file["mutants"]) for file in report["files"].values())
    print(f"| {modules} | {mutants} | {timing.seconds:.1f} | {timing.megabytes:.0f} |", flush=True)
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--modules", type=int, default=10)
    modules = parser.parse_args().modules
    print("| Modules | Mutants | Seconds | Largest process, MB |\n|---|---|---|---|")
    small, large = measure(modules), measure(10 * modules)
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    print(f"Ten times the size costs {time:.1f} times the time and {memory:.1f} times the memory")


if __name__ == "__main__":
    main()
