def double(n):
    return n * 2


def less(n):
    return n - 3
