import app


def test_configure():
    app.settings.append(1)


def test_scale():
    assert app.scale(2) == app.settings[0] * 2
