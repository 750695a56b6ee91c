opened = []


def use(name):
    opened.append(name)
    opened.pop()
