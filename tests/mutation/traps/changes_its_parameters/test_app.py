import pytest
from app import short


@pytest.mark.parametrize("items", [[1], [1, 2]])
def test_short(items):
    items.pop()
    assert short(items)
