"""The fixtures, as a project that has installed redproof meets them."""

import os
import subprocess
import sys

import pytest

HEAD = """
import json, os, sys, urllib.request, pytest

def ask():
    body = json.dumps({"model": "m", "input": "hi"}).encode()
    key = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/responses", body, key)
    try:
        return urllib.request.urlopen(request).read().decode()
    except OSError as error:
        return str(error)
"""


@pytest.fixture
def run(tmp_path):
    def run(source, *words, **env):
        (tmp_path / "test_it.py").write_text(HEAD + source)
        command = [sys.executable, "-m", "pytest", "-q", "-rfE", "-p", "redproof.fixtures.plugin"]
        env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"} | env
        done = subprocess.run(
            [*command, *words], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    return run


def test_strictness_fails_the_test_itself(run):
    output = run(
        """
def test_nothing_is_loaded_before_it_is_asked_for():
    assert not {"h11", "msgspec", "redproof.fixtures.provider"} & set(sys.modules)

def test_fine(provider):
    provider.reply("a")
    assert "ANTHROPIC_AUTH_TOKEN" not in os.environ
    ask()

def test_the_environment_is_restored():
    assert os.environ["OPENAI_API_KEY"] == os.environ["ANTHROPIC_AUTH_TOKEN"] == "real"

def test_unused(provider):
    provider.reply("a")

def test_unscripted(provider):
    ask()

def test_own_failure(provider):
    provider.reply("shown beside the failure")
    assert False

def test_skipped(provider):
    provider.reply("a")
    pytest.skip()

@pytest.fixture
def late(provider):
    yield
    ask()

def test_late(late):
    pass
""",
        OPENAI_API_KEY="real",
        ANTHROPIC_AUTH_TOKEN="real",
    )
    assert "3 failed, 4 passed, 1 skipped, 1 error" in output
    assert "ERROR test_it.py::test_late" in output
    assert "step 1: reply 'a' was never used" in output
    assert "step 1: reply 'shown beside the failure' -> used 0 of 1 times" in output


def test_time_that_the_clock_skipped_counts_as_waited(run):
    output = run(
        """
import time

@pytest.mark.parametrize("seconds", [500, 400])
def test_it(provider, clock, seconds):
    clock.skip_sleeps()
    provider.fail(429, retry_after=500)
    provider.reply("a")
    ask()
    time.sleep(seconds)
    ask()
    provider.assert_retry_after_honoured()

class TestOwn:
    @pytest.fixture
    def clock(self, provider):
        return "a project's own"

    def test_it(self, provider, clock):
        provider.reply("a")
        ask()
"""
    )
    assert "1 failed, 2 passed" in output
    assert "was told to wait 500 s, and retried in 40" in output


def test_record_and_freeze_once_then_replay(run, provider, tmp_path):
    provider.reply("live")
    (tmp_path / "prompt.txt").write_text("hi")
    source = f"""
def test_it(recording, frozen_file):
    assert frozen_file("prompt.txt").read_text()
    recording("tapes/one.json", "{provider.url}")
    assert "live" in ask()
"""
    assert "no such recording" in run(source, "--redproof-freeze")
    assert "1 passed" in run(source, "--redproof-record", OPENAI_API_KEY="the-real-key")
    assert provider.requests[0].headers["authorization"] == "Bearer the-real-key"
    provider.reply("wrong")
    assert "one.json was kept" in run(source, "--redproof-record", OPENAI_API_KEY="the-real-key")
    assert "1 passed" in run(source)
    (tmp_path / "prompt.txt").write_text("ho")
    assert "prompt.txt: changed since it was frozen" in run(source)


def test_a_url_that_was_read_at_import_time_fails_the_test(run, provider):
    output = run(
        """
URL = os.environ["OPENAI_BASE_URL"]

def test_hides_its_error(provider):
    try:
        urllib.request.urlopen(URL + "/models")
    except OSError:
        pass
"""
    )
    assert "1 failed" in output
    assert "made at import time" in output
    assert provider.requests == []
