import pytest

import netrig


@pytest.fixture
def session() -> netrig.Session:
    return netrig.Session(seed=1, threads=2)
