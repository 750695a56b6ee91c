from app import check


def test_check():
    check(3)
