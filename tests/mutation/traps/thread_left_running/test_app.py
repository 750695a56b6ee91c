import threading

from app import stop


def test_stop():
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    stop(done)
    thread.join(0.2)
