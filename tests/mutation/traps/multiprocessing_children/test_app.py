import multiprocessing

import pytest
from app import weigh


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pool(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply(weigh, (2,)) == 12
