def at_import(n):
    return n < 10


def in_a_child(n):
    return n < 20


def in_a_fixture(n):
    return n < 30


def in_an_error(n):
    return n < 40


def in_a_subclass(level):
    return level < 50


def paused(numbers):
    for n in numbers:
        yield n < 60


def through_state(n, seen):
    seen.append(n < 70)
