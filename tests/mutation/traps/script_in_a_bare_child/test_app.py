import os
import subprocess
import sys


def test_script(tmp_path):
    command = [sys.executable, "-I", os.path.abspath("app.py"), "x"]
    assert subprocess.check_output(command, env={}, cwd=tmp_path) == b"10\n"
