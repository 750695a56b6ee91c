import subprocess
import sys

SHOWN = subprocess.check_output([sys.executable, "-c", "import app; print(app.serve.__defaults__)"])


def test_shown():
    assert SHOWN.strip() == b"(5,)"
