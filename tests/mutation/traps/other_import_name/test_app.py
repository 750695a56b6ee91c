import tool


def test_grow():
    assert tool.grow(tool.STEP) == 3
