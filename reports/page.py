"""The frame and styles that our HTML pages share. A page is one file, and loads nothing."""

from binascii import b2a_base64
from collections.abc import Iterable
from hashlib import sha256
from html import escape
from pathlib import Path


def document(title: str, body: str, styles: Path, script: Path | None = None) -> bytes:
    """`body` is markup, in which the caller has escaped all users' text."""
    css = "".join(path.read_text("utf-8") for path in (Path(__file__).with_suffix(".css"), styles))
    code = script.read_text("utf-8") if script else ""
    # Should some text ever get through as markup, it can neither run nor fetch anything.
    policy = f"default-src 'none'; style-src {_digest(css)}; script-src {_digest(code)}"
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{css}</style>\n"
        f"<body>\n{body}\n<script>{code}</script>\n</body>\n</html>\n"
    ).encode(errors="backslashreplace")


def banner(command: str, outcome: str, holds: bool, causes: Iterable[str], facts: str) -> str:
    """The top of a page: whether the run passed, why not, and its figures."""
    items = "".join(f"<li>{escape(cause)}</li>" for cause in causes)
    tone, sign = ("good", "✓") if holds else ("bad", "✗")
    return (
        f'<header class="{tone}"><p class="command">{escape(command)}</p>'
        f'<h1><span aria-hidden="true">{sign}</span> {escape(outcome)}</h1>'
        f"{items and f'<ul id=causes>{items}</ul>'}"
        f'<p id="facts">{escape(facts)}</p></header>'
    )


def _digest(text: str) -> str:
    return f"'sha256-{b2a_base64(sha256(text.encode()).digest(), newline=False).decode()}'"
