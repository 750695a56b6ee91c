def test_imports():
    import app

    assert app


def test_values():
    import app

    assert (app.LIMIT, app.NINE) == (7, 9)
