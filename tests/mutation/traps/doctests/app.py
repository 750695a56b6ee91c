def more(n):
    """
    >>> more(1) > 4
    True
    """
    return n + 4
