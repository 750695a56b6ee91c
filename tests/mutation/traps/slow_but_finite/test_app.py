from app import fibonacci


def test_fibonacci():
    assert fibonacci(25, {}) == 75025
