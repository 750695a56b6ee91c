settings = []


def scale(n):
    if not settings:
        settings.append(4 + 4)
    return n * settings[0]
