from app import big, same


def test_big():
    assert big(50)


def test_same():
    assert same(1) == 1
