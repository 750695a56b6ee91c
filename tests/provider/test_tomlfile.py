"""The limits on every TOML file that users write."""

import pytest

from redproof.fixtures.tomlfile import MAX_BYTES, MAX_DEPTH, read_toml
from redproof.reports.exits import UsageError


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "it.toml").write_bytes(data)
        return read_toml(tmp_path / "it.toml")

    return read


def test_a_file_may_be_as_large_as_the_limit_and_no_larger(read):
    largest = b"a = 1 #".ljust(MAX_BYTES)
    assert read(largest) == {"a": 1}
    with pytest.raises(UsageError, match=r"it\.toml: larger than the limit of 4 MiB"):
        read(largest + b" ")


def nested(depth):
    return b"a = " + b"[" * depth + b"1" + b"]" * depth


@pytest.mark.parametrize("depth", [MAX_DEPTH, 100_000], ids=["one-more", "past-the-stack"])
def test_a_file_may_be_as_deep_as_the_limit_and_no_deeper(read, depth):
    assert read(nested(MAX_DEPTH - 1))  # the file's own table is a level
    with pytest.raises(UsageError, match="nested deeper than the limit of 64 levels"):
        read(nested(depth))


def test_another_encoding_is_named(read):
    with pytest.raises(UsageError, match="byte 8 is not UTF-8"):
        read('a = "café"'.encode("latin-1"))
