"""The walk-through for agents, followed word for word in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest

from redproof.runners.cli import main

PAGE = Path(__file__).parents[2] / "docs/walkthroughs/agent.md"
BLOCK = re.compile(r"(?:`([\w.]+)`[^`\n]*:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


def as_pattern(shown):
    """A line of three dots stands for any lines."""
    return ".*".join(map(re.escape, shown.split("...\n")))


@pytest.mark.thorough
def test_each_command_prints_what_the_page_shows(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    exits = []
    for name, kind, text in BLOCK.findall(PAGE.read_text("utf-8")):
        if kind == "console":
            command, _, shown = text.partition("\n")
            exits.append(main(shlex.split(command.removeprefix("$ redproof "))))
            printed = capfd.readouterr().out
            assert re.fullmatch(as_pattern(shown), printed, re.DOTALL), printed
        elif kind == "diff":
            old, new = ("".join(re.findall(rf"(?m)^[{sign}](.*\n)", text)) for sign in "-+")
            Path(name).write_text(Path(name).read_text().replace(old, new))
        else:
            Path(name).write_text(text)
    assert exits == [1, 0, 1, 0]
