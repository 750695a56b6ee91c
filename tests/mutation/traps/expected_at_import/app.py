def shift(n):
    return n + 5
