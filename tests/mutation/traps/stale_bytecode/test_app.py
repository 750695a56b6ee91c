import subprocess
import sys


def test_in_a_child():
    subprocess.run([sys.executable, "-c", "import app; assert app.large(3)"], check=True)
