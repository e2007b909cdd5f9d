import pytest

from tests.audit.live import bench


@pytest.fixture
def agent(tmp_path):
    with bench(tmp_path) as made:
        yield made
