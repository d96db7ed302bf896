import pytest


@pytest.fixture(scope="module")
def cluster():
    """The address of a Dask scheduler on loopback, with one worker process."""
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as local:
        yield local.scheduler_address
