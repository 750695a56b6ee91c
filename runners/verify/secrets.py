"""Keep credentials out of logs, reports and the receipt."""

import html
import json
import os
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from redproof.fixtures.provider.credentials import MIN_LENGTH, Scrubber
from redproof.runners.verify.settings import Settings

_NAME = (
    r"(?i)(key|token|secret|passw(or)?d|passphrase|credential|cookie"
    r"|(^|_)(auth|authorization|pass|pat))s?(_|$)"
)
_OPTION = r"""(?i)--[\w-]*(?:key|token|secret|password)[= ]['"]?([^\s'"$]+)"""
_IN_URL = r"://(?:[^/\s:@]*:)?([^/\s@]+)@"


def is_provider_key(name: str) -> bool:
    return re.search(r"(_API_KEY|^ANTHROPIC_AUTH_TOKEN)$", name) is not None


class Secrets:
    """Knows the values of the variables and options that are named like credentials."""

    def __init__(self, settings: Settings) -> None:
        tables = (os.environ, settings.env, *(stage.env for stage in settings.stages))
        variables = [pair for table in tables for pair in table.items()]
        commands = [settings.build_args, settings.pytest_args, settings.repro_args]
        commands += settings.entry_points.values()
        commands += (
            [s.command] if isinstance(s.command, str) else s.command for s in settings.stages
        )
        texts = [
            *map(" ".join, commands),
            *(settings.requirements or []),
            *(v for _, v in variables),
        ]
        values = [
            value for name, value in variables if re.search(_NAME, name) and not _is_path(value)
        ]
        values += (
            found
            for text in texts
            for shape in (_OPTION, _IN_URL)
            for found in re.findall(shape, text)
        )
        self._known = sorted(set(_forms(values)), key=len, reverse=True)

    def hide_known(self, data: bytes) -> bytes:
        for secret in self._known:
            data = data.replace(secret, b"*" * len(secret))
        return data

    def hide(self, text: str) -> str:
        """The known values, and whatever has a credential's shape."""
        data = self.hide_known(text.encode(errors="backslashreplace"))
        return Scrubber().scrub(data).decode(errors="replace")


def _is_path(value: str) -> bool:
    """As in SSH_AUTH_SOCK or SSL_KEY_FILE."""
    return value.startswith("/") and os.path.exists(value)


def _forms(values: Iterable[str]) -> Iterator[bytes]:
    for value in values:
        for part in {value.strip(), *value.splitlines(), value.rpartition(" ")[2]}:
            if len(part) >= MIN_LENGTH:
                url = quote(part, safe="", errors="replace")
                for said in (part, unquote(part), url, repr(part)[1:-1], json.dumps(part)[1:-1]):
                    yield from (form.encode(errors="replace") for form in _as_reported(said))


def _as_reported(text: str) -> tuple[str, ...]:
    """As it is, and as JSON, HTML, XML and the data of a page spell it."""
    in_json = json.dumps(text, ensure_ascii=False)[1:-1]
    markup = (html.escape(text), html.escape(text, quote=False))
    return text, in_json, json.dumps(text)[1:-1], in_json.replace("<", "\\u003c"), *markup
