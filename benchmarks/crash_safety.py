"""Kill `redproof mutate` at each of its writes, then check the next run and the user's files.

    python benchmarks/crash_safety.py [FLAGS FOR redproof crash]

The project's cache holds a kill by a test that has since been weakened, so a stale verdict shows.
Linux only. It takes a few minutes, which is why it is not among the tests.
"""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

REDPROOF = [sys.executable, "-P", "-m", "redproof.runners"]
MUTATE = [*REDPROOF, "mutate", "--jobs=1"]
FILES = {
    "app.py": "def one():\n    return 1\n",
    "test_app.py": "from app import one\n\ndef test_one():\n    assert one()\n",
}


def check() -> None:
    output = subprocess.check_output(MUTATE, text=True)
    assert "0 killed, 1 survived" in output, output
    found = {path.name: path.read_text() for path in Path().iterdir() if path.name != ".redproof"}
    assert found == FILES, found


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text.replace("assert one()", "assert one() == 1"))
        assert "1 killed" in subprocess.check_output(MUTATE, cwd=folder, text=True)
        Path(folder, "test_app.py").write_text(FILES["test_app.py"])
        checker = shlex.join([sys.executable, str(Path(__file__).resolve()), "check"])
        flags = ["--dir", folder, "--check", checker, *sys.argv[1:]]
        return subprocess.call([*REDPROOF, "crash", *flags, "--", *MUTATE])


if __name__ == "__main__":
    sys.exit(check() if sys.argv[1:] == ["check"] else main())
