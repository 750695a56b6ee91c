def big(n):
    return n > 10


def same(n):
    return n
