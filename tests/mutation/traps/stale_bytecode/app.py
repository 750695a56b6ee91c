def large(n):
    return n + 1 > 3
