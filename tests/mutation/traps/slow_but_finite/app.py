def fibonacci(n, known):
    if n not in known:
        known[n] = n if n < 2 else fibonacci(n - 1, known) + fibonacci(n - 2, known)
    return known[n]
