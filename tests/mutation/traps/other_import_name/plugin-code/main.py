STEP = 1


def grow(n):
    return n + 2
