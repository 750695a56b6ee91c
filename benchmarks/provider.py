"""The provider beside llmock: requests a second, and the time of the first fixture set-up.

    python benchmarks/provider.py [--llmock PYTHON] [--requests N] [--rounds N]

llmock runs in an environment of its own, which is made on the spot unless one is given. Each tool
is used through its pytest fixture in a fresh process, by turns. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

LLMOCK = "llmock==0.2.2"
TARGETS = {"plain": 3, "streamed": 3, "setup": 10}

TEST = """
import http.client, json, os, time

def test_speed(request):
    name, count = os.environ["FIXTURE"], int(os.environ["COUNT"])
    started = time.perf_counter()
    fake = request.getfixturevalue(name)
    figures = {"setup": time.perf_counter() - started}
    fake.reply("The quick brown fox jumps over it", times=2 * (count + 50))
    connection = http.client.HTTPConnection(fake.url.removeprefix("http://"))
    headers = {"content-type": "application/json", "authorization": "Bearer key"}
    for kind in ("plain", "streamed"):
        messages = [{"role": "user", "content": "hello"}]
        body = json.dumps({"model": "gpt-4o", "messages": messages, "stream": kind == "streamed"})
        for number in range(-50, count):  # the first 50 warm up
            if number == 0:
                started = time.perf_counter()
            connection.request("POST", "/v1/chat/completions", body.encode(), headers)
            answer = connection.getresponse()
            assert b"quick" in answer.read() and answer.status == 200 and not answer.will_close
        figures[kind] = count / (time.perf_counter() - started)
    with open("figures.json", "w") as file:
        json.dump(figures, file)
"""


def install_llmock(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python = folder / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", LLMOCK, "pytest"], check=True)
    return python


def measure(python: Path, plugin: str, fixture: str, count: int, folder: Path) -> dict[str, float]:
    # No other plugin loads, so that none has imported a part of either tool already.
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env |= {"FIXTURE": fixture, "COUNT": str(count)}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [str(python), "-m", "pytest", "-q", "-p", plugin, "test_speed.py"]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    figures: dict[str, float] = json.loads((folder / "figures.json").read_text())
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llmock", type=Path, help=f"a Python that has {LLMOCK} and pytest")
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "test_speed.py").write_text(TEST)
        other = options.llmock.absolute() if options.llmock else install_llmock(folder / "venv")
        tools = [
            (Path(sys.executable), "redproof.fixtures.plugin", "provider"),
            (other, "llmock.pytest_plugin", "llmock"),
        ]
        for tool in tools:
            measure(*tool, 1, folder)  # compiles the bytecode
        rounds = [
            [measure(*tool, options.requests, folder) for tool in tools]
            for _ in range(options.rounds)
        ]
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    print(f"{'median':24}{'redproof':>10}{'llmock':>10}{'ratio':>8}{'target':>8}")
    missed = False
    for kind, target in TARGETS.items():
        ours, theirs = (statistics.median(each[tool][kind] for each in rounds) for tool in (0, 1))
        label, ratio = f"{kind}, requests/s", ours / theirs
        if kind == "setup":
            label, ratio, ours, theirs = "first set-up, ms", 1 / ratio, ours * 1e3, theirs * 1e3
        print(f"{label:24}{ours:10.0f}{theirs:10.0f}{ratio:8.1f}{target:8}")
        missed |= ratio < target
    return missed


if __name__ == "__main__":
    sys.exit(main())
