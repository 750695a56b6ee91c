"""Shards and gateways give what one run gives."""

import socket
import sys

import psutil
import pytest


def verdicts(project, out=".redproof"):
    return [(m.id, m.change, m.status, m.covered_by, m.killed_by) for m in project.mutants(out)]


@pytest.fixture
def mixed(small):
    return small.write({"more.py": "SIZE = 4\n\ndef unused(n):\n    return n - 3\n"})


def test_three_shards_merged_equal_one_run(mixed):
    whole = mixed.mutate("--fail-under=90", exit=1).splitlines()[-1]
    expected = verdicts(mixed)
    for number in (1, 2, 3):
        mixed.mutate(f"--shard={number}/3", "--fail-under=90", f"--out=s{number}", exit=None)
    assert [len(mixed.mutants(f"s{number}")) for number in (1, 2, 3)] == [3, 2, 2]
    assert mixed.redproof("merge", "s3", "s1", "s2", "--out=all", exit=1).splitlines()[-1] == whole
    assert verdicts(mixed, "all") == expected

    assert "shard 2/3 is missing" in mixed.redproof("merge", "s1", "s3", "--out=all", exit=3)
    assert not (mixed.root / "all/mutation.json").exists()
    assert "is not a shard" in mixed.redproof("merge", "s1", ".redproof", exit=3)
    assert "shard 1/3 is repeated" in mixed.redproof("merge", "s1", "s1", "s2", "s3", exit=3)
    assert "a shard is missing" in mixed.redproof("merge", "s1", "s2", "gone", exit=3)
    mixed.edit("test_app.py", "fits(1, 5)", "fits(2, 5)")
    mixed.mutate("--shard=3/3", "--fail-under=90", "--out=s3", exit=None)
    assert "different runs" in mixed.redproof("merge", "s1", "s2", "s3", exit=3)


def test_a_lost_gateways_mutants_are_run_elsewhere(mixed):
    """The mutant `n * 3` asks at a gate whether it may go on. Its gateway is killed there."""
    with socket.create_server(("127.0.0.1", 0)) as gate:
        gate.settimeout(120)
        mixed.edit(
            "test_app.py",
            "    assert double",
            f"""\
    import contextlib, os, socket
    if double(3) == 9:
        with contextlib.suppress(OSError), socket.create_connection({gate.getsockname()}) as gate:
            gate.send(b"%d" % os.getpid())
            gate.recv(1)
    sum(range(3_000_000))
    assert double""",
        )
        hosts = [f"--tx=popen//python={sys.executable}//chdir={mixed.scratch / n}" for n in "ab"]
        run = mixed.start("mutate", *hosts)
        with gate.accept()[0] as arrived:
            ancestors = psutil.Process(int(arrived.recv(20))).parents()
            gate.close()
            next(process for process in ancestors if process.ppid() == run.pid).kill()
            assert arrived.recv(1) == b""
    mixed.finish(run, 1)
    over_gateways = verdicts(mixed)
    mixed.mutate(exit=1)
    assert over_gateways == verdicts(mixed)


def test_a_gateway_that_cannot_start_is_named(small):
    broken = f"--tx=popen//python={small.scratch / 'gone'}"
    assert "no worker could run the suite: --tx popen" in small.mutate(broken, exit=3)
    assert "A worker could not start" in small.mutate(broken, "--tx=2*popen")


def test_a_mistyped_gateway_is_a_usage_error(small):
    assert "write it as for xdist" in small.mutate("--tx=host", exit=2)
