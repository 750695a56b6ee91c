def weigh(n):
    return n * 6
