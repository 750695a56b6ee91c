import os

import pytest
from app import up


@pytest.mark.parametrize("n", [os.getpid(), os.getpid() + 1])
def test_up(n):
    assert up(n) > n
