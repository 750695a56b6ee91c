import app


def pytest_sessionfinish(session):
    if app.opened:
        session.exitstatus = 1
