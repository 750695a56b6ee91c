from app import use


def test_use():
    use("a")
