import os
import socket
import sys
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from ni1000.spec.errors import ToolError
from ni1000.studies import spread
from ni1000.studies.cluster import dask_workers
from ni1000.studies.spread import Run, Store, workers

calls, failing = [], set()


def square(number):
    calls.append(number)
    if number in failing:
        raise KeyboardInterrupt
    return {"square": np.array(number**2)}


def whereabouts(number):
    threads = max(pool["num_threads"] for pool in threadpool_info())
    return {"process": np.array(os.getpid()), "threads": np.array(threads)}


def die(number):
    os._exit(1)


def dawdle(number):
    time.sleep(2)


def complete(store, function=square):
    calls.clear()
    return store.complete({number: Run(function, (number,)) for number in range(6)}, "Test")


def test_an_interrupted_study_does_only_what_is_left(tmp_path):
    store = Store(tmp_path, "1")
    failing.add(4)
    with pytest.raises(KeyboardInterrupt):
        complete(store)
    failing.clear()
    assert complete(store) == {number: {"square": number**2} for number in range(6)}
    assert calls == [4, 5]


def test_a_damaged_run_is_done_again_and_so_is_one_of_other_code(tmp_path):
    expected = complete(Store(tmp_path, "1"))
    next(tmp_path.iterdir()).write_bytes(b"PK")
    assert (complete(Store(tmp_path, "1")), len(calls)) == (expected, 1)
    assert (complete(Store(tmp_path, "2")), len(calls)) == (expected, 6)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_runs_leave_this_process_and_use_one_thread(tmp_path, request, monkeypatch, on_cluster):
    monkeypatch.setattr(spread.joblib, "cpu_count", lambda: 2)
    with workers(2, request.getfixturevalue("cluster") if on_cluster else None):
        found = complete(Store(tmp_path, "1"), whereabouts).values()
    assert all(each["process"] != os.getpid() and each["threads"] == 1 for each in found)


@pytest.mark.parametrize("scheme", ["tcp", "tls", "http"])
def test_a_scheduler_that_does_not_answer(monkeypatch, scheme):
    monkeypatch.setattr("ni1000.studies.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ToolError, match="no Dask scheduler answers"):
            workers(None, f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}").__enter__()


def test_a_worker_that_dies(tmp_path, monkeypatch):
    monkeypatch.setattr(spread.joblib, "cpu_count", lambda: 2)
    with pytest.raises(ToolError, match=r"a worker died.*resumes"), workers(2, None):
        complete(Store(tmp_path, "1"), die)


def test_a_cluster_that_falls_silent(tmp_path, monkeypatch, cluster):
    monkeypatch.setattr("ni1000.studies.cluster.Backend.run_seconds", 0.2)
    with pytest.raises(ToolError, match=r"no run finished.*resumes"), workers(None, cluster):
        complete(Store(tmp_path, "1"), dawdle)


def test_a_worker_with_other_code_is_refused(cluster):
    with pytest.raises(ToolError, match="does not have this version"):
        dask_workers(cluster, lambda: str(os.getpid())).__enter__()


def test_a_cluster_without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ToolError, match="extra, 'cluster'"):
        workers(None, "tcp://127.0.0.1:8786").__enter__()
