from app import Box, at_least, at_most

FLOOR, CEILING = at_least(2), at_most(5)


def test_clamps():
    assert (FLOOR(1), CEILING(9)) == (2, 5)


def test_box():
    box = Box()
    box.items = 1
    assert box.size() == 3
