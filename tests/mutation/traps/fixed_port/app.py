def outside(n):
    return n < 100 or n > 200 or n == 150
