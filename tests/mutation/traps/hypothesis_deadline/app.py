def floor(n):
    return max(n, 0)
