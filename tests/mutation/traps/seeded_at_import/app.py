import random

ODDS = 0.5


def heads():
    return random.random() < ODDS
