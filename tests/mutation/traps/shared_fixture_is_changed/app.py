def fill(items):
    items.append(3)
