import pytest
from app import fill


@pytest.fixture(scope="module")
def items():
    return []


def test_fill(items):
    fill(items)


def test_filled(items):
    assert items == [3]
