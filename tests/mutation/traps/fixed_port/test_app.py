import socket
import time

from app import outside


def test_while_listening():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 29417))
        time.sleep(0.05)
        assert not outside(120)
