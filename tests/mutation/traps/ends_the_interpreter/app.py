import os


def check(code):
    code > 3 and os.abort()
