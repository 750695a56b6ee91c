import os

busy = set()


def hold(name):
    busy.add(name)
    busy.discard(name)


def export(name):
    os.environ[name] = name
    os.environ.pop(name)


def scribble(name):
    os.mkfifo(name)
    os.remove(name)
