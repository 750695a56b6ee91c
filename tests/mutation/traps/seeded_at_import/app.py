import random


def heads():
    return random.random() < 0.5
