import random

from app import heads


def test_draws_one():
    assert round(random.random(), 2) == 0.13


def test_second_draw():
    assert heads() is False
