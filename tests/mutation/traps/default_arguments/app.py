def called(first, size=1, *, start=2):
    return first, size, start


def inspected(level=3):
    pass


def counted(step=4):
    yield step


def shown_by_a_child(port=5):
    pass


def copied(n=6):
    return n


def idle(unused=7):
    pass


class Box:
    def put(self, items=[], __hidden=9):
        return __hidden

    def take(self, *, __hidden=10):
        return __hidden
