import pytest
from app import fails, inside, label, later, pick


def test_all():
    assert not inside(-5, 3)
    assert later()
    assert pick(1) == 1
    assert label(1)
    with pytest.raises(AttributeError):
        fails(1)
