from app import floor
from hypothesis import given, strategies


@given(strategies.integers())
def test_floor(n):
    assert floor(n) >= 0
