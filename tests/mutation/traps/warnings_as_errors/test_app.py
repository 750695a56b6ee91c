from app import first


def test_first():
    assert first(__file__).startswith("from app")
