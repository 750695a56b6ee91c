"""A gate holds an answer until the test says what becomes of it."""

from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from redproof.fixtures.provider import Provider, ScriptError
from redproof.injectors import wire


@pytest.fixture
def background(provider):
    with ThreadPoolExecutor() as pool:
        yield pool.submit
        provider.close()


@pytest.mark.parametrize("at", ["start", 0, "middle", "finish"])
def test_hold_then_release(provider, sdk, background, at):
    gate = provider.reply("one two").hold(at)
    asked = background(sdk.ask)
    gate.wait(30)
    assert (asked.done(), gate.arrived, provider.requests[0].ended) == (False, 1, None)
    gate.release()
    assert asked.result().text == "one two"


def test_all_before_the_gate_is_delivered_and_nothing_after(provider, send):
    gate = provider.reply("one two").hold(byte=9)
    answer = send(provider.url, stream=True)
    gate.wait(30)
    assert answer.read1() == b'data: {"i'
    gate.fail(wire.EarlyEnd())
    assert answer.read() == b""


def test_a_held_answer_holds_up_no_other(provider, send, background):
    gate = provider.reply("slow", times=2).hold(name="both")
    provider.reply("quick")
    held = [background(send, provider.url) for _ in range(2)]
    provider.gate("both").wait(30, count=2)
    assert b"quick" in send(provider.url).read()
    gate.release()
    assert [b"slow" in each.result().read() for each in held] == [True, True]


def test_failing_with_a_status_before_the_head(provider, sdk):
    provider.reply("never").hold().fail(wire.Status(429, retry_after=0.01))
    provider.reply("ok")
    assert sdk.ask(max_retries=1).text == "ok"
    provider.assert_retry_after_honoured()


def test_failing_with_a_status_in_the_middle(provider, streaming_sdk):
    provider.reply("one two").hold("middle").fail(529)
    with pytest.raises(streaming_sdk.module.APIError, match="Overloaded"):
        streaming_sdk.ask()
    assert streaming_sdk.seen.text == "one"


@pytest.mark.parametrize("failure", [None, 500])
def test_a_plain_body_can_only_break_off(provider, make_sdk, background, failure):
    gate = provider.reply("one two").hold("middle")
    sdk = make_sdk("chat", False)
    asked = background(sdk.ask)
    gate.wait(30)
    gate.fail(failure)
    assert isinstance(asked.exception(), sdk.module.APIConnectionError | httpx2.TransportError)


def test_a_hangup_is_seen(provider, send):
    gate = provider.reply("one two").hold("middle")
    answer = send(provider.url, stream=True, headers={"connection": "close"})
    gate.wait(30)
    assert gate.hung_up == 0
    answer.close()
    gate.wait_for_hangup(30)
    provider.close()
    assert (gate.hung_up, provider.requests[0].hung_up) == (1, True)
    assert "the client hung up" in provider.transcript()


def test_a_gate_comes_before_a_fault_at_the_same_place(provider, send):
    gate = provider.reply("one two", faults=[wire.EarlyEnd()]).hold("middle")
    answer = send(provider.url, stream=True)
    gate.wait(30)
    gate.release()
    assert b"two" not in answer.read()


def test_a_gate_that_nobody_reached_fails_the_script(send):
    fake = Provider()
    fake.reply("one two").hold(99)
    send(fake.url)
    with pytest.raises(ScriptError, match=r"Gate\('step 1', at=99\) on step 1 never fired"), fake:
        pass


def test_misuse(provider):
    gate = provider.reply(optional=True).hold(name="a")
    with pytest.raises(LookupError, match=r"There are: \['a'\]"):
        provider.gate("b")
    with pytest.raises(TypeError, match="under way"):
        gate.fail(wire.Length())
    gate.release()
    with pytest.raises(RuntimeError, match="open already"):
        gate.fail()
