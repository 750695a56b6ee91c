"""`redproof serve`: the fake provider or MCP server, for programs in any language."""

import argparse
import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path

from redproof.fixtures.mcp import McpServer
from redproof.fixtures.provider import Provider, ScriptError
from redproof.fixtures.provider.script import Script
from redproof.fixtures.recording import Recorder, Recording
from redproof.reports.exits import Exit, UsageError
from redproof.runners.stops import stops_interrupt
from redproof.runners.supervisor import call


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s SCRIPT [--port N] [--record URL | --any-body | --mcp] [-- COMMAND...]"
    parser.epilog = (
        "With a COMMAND, runs it against the provider. Without, prints the provider's environment "
        "and serves until SIGINT or SIGTERM. Exits 1 if the script did not hold or COMMAND failed."
    )
    parser.add_argument(
        "script", metavar="SCRIPT", type=Path, help="a TOML script, or a .json recording"
    )
    parser.add_argument("--port", metavar="N", type=int, default=0, help="default: any free one")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--record", metavar="URL", help="forward to URL, and save the recording")
    mode.add_argument("--any-body", action="store_true", help="replay whatever the requests say")
    mode.add_argument("--mcp", action="store_true", help="be an MCP server, with its own script")


def run(options: argparse.Namespace) -> int:
    if not 0 <= options.port <= 65535:
        raise UsageError(f"cannot listen on port {options.port}: ports go from 0 to 65535.")
    fake = _mcp_server(options) if options.mcp else _provider(options)
    try:
        env = fake.env | {"REDPROOF_URL": fake.root}
    except OSError as error:
        raise UsageError(f"cannot listen on port {options.port}: {error}.") from None
    status = 0
    try:
        with stops_interrupt():
            if options.rest:
                status = _run_command(options.rest, env)
            else:
                _serve_until_stopped(env)
    finally:
        fake.close()
    try:
        if isinstance(fake, Recorder):
            fake.save(options.script, failed=status != 0)
        fake.verify()
    except ScriptError as error:
        print(error, file=sys.stderr)
        return Exit.FAILS
    if status:
        print(f"{fake.transcript()}\nThe command exited with {status}.", file=sys.stderr)
        return Exit.FAILS
    outcome = f"Saved {options.script}" if options.record else "The script held"
    print(f"{outcome}. Requests: {len(fake.requests)}.", file=sys.stderr)
    return Exit.HOLDS


def _mcp_server(options: argparse.Namespace) -> McpServer:
    server = McpServer(port=options.port)
    server.load(options.script)
    return server


def _provider(options: argparse.Namespace) -> Provider:
    provider = Provider(port=options.port)
    if options.script.suffix.lower() != ".json":
        if options.record is not None or options.any_body:
            raise UsageError(f"{options.script}: the name of a recording ends in .json.")
        Script.load(options.script, allow_forward=True).add_to(provider)
    elif options.record is None:
        Recording.load(options.script).add_to(provider, match_body=not options.any_body)
    else:
        try:
            return Recorder(options.record, port=options.port)
        except ValueError as error:
            raise UsageError(f"--record: {error}.") from None
    return provider


def _serve_until_stopped(env: dict[str, str]) -> None:
    with suppress(KeyboardInterrupt):
        lines = (f"export {name}={shlex.quote(value)}" for name, value in env.items())
        print("\n".join(lines), flush=True)
        while True:
            # Not pause(): the signal may land on one of the server's threads.
            time.sleep(0.1)


def _run_command(command: list[str], env: dict[str, str]) -> int:
    inherited = dict(os.environ)
    if "ANTHROPIC_API_KEY" in env:
        inherited.pop("ANTHROPIC_AUTH_TOKEN", None)
    return call(command, inherited | env)
