def many(n):
    return n > 5
