def inside(n, high):
    return 0 < n < high + 1


def later():
    return lambda n: n * 9


def pick(n):
    match n:
        case 1:
            return n
        case 2:
            return 22


def label(n):
    return f"""{n}
    {n if n else n - 7}"""


def fails(n):
    return max(n.missing, n + 8)
