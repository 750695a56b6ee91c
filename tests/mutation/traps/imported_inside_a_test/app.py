def triple(n):
    return n * 3


LIMIT = 7
NINE = triple(3)
