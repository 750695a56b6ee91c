from app import shift

EXPECTED = shift(1)


def test_is_stable():
    assert shift(1) == EXPECTED
