"""Time `redproof mutate` on a generated project, and on one ten times as large.

python benchmarks/scale.py [--modules N] [--entries N]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from subjects import Timing, our_report, statuses, timed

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


def with_modules(count: int) -> dict[str, str]:
    files = {f"app/part_{n}.py": MODULE.format(n=n) for n in range(count)}
    return files | {f"tests/test_part_{n}.py": TESTS.format(n=n) for n in range(count)}


def with_a_table(entries: int) -> dict[str, str]:
    """A test checks one entry in ten, so most mutants survive."""
    rows = "".join(f'    "key{n}": {n},\n' for n in range(entries))
    test = f"def test_table():\n    for n in range(0, {entries}, 10):\n"
    test += '        assert TABLE[f"key{n}"] == n\n'
    return {
        "app/table.py": f"TABLE = {{\n{rows}}}\n",
        "tests/test_table.py": f"from app.table import TABLE\n{test}",
    }


def measure(title: str, files: dict[str, str]) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        for name, text in (files | {"app/__init__.py": ""}).items():
            (project / name).parent.mkdir(exist_ok=True)
            (project / name).write_text(text)
        command = sys.executable, "-m", "redproof.runners", "mutate", "--jobs=2"
        timing = timed(project, *command, memory=True)
        mutants = len(statuses(our_report(project)))
    print(f"| {title} | {mutants} | {timing.seconds:.1f} | {timing.megabytes:.0f} |", flush=True)
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--modules", type=int, default=10)
    parser.add_argument("--entries", type=int, default=50)
    sizes = vars(parser.parse_args())
    print("| Project | Mutants | Seconds | Largest process, MB |\n|---|---|---|---|")
    for unit, make in (("modules", with_modules), ("entries", with_a_table)):
        small, large = (measure(f"{n} {unit}", make(n)) for n in (sizes[unit], 10 * sizes[unit]))
        time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
        print(f"Ten times the {unit}: {time:.1f} times the time, {memory:.1f} times the memory")


if __name__ == "__main__":
    main()
