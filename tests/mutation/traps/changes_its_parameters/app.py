def short(items):
    return len(items) < 5
