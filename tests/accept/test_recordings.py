"""Real recordings, from their files to RTL.

docs/results.md credits them, and has the figures for the default training, which is longer.
"""

import pytest

from ni1000.golden.train.deep import course

pytestmark = pytest.mark.accept


def test_a_net_tells_the_faults_apart_at_another_load(results, real_data, tmp_path, monkeypatch):
    monkeypatch.setattr(course, "MOST_WORK", 0)
    monkeypatch.setattr(course, "LEAST_STEPS", 800)
    data, model = real_data / "bearing", tmp_path / "m.npz"
    results("train", data / "train", "--window-size", 1024, "-o", model)
    assert results("eval", model, data / "test")["accuracy"] > 0.9
    for form in ([], ["--sensor"], ["--no-host"]):
        found = results("cosim", model, data / "test", "--limit", 8, *form)
        assert (found["samples"], found["mismatches"]) == (8, 0)


def test_a_detector_of_the_healthy_bearing_flags_every_fault(results, real_data, tmp_path):
    data, model = real_data / "bearing", tmp_path / "m.npz"
    results("train", data / "train" / "healthy", "--anomaly", "--window-size", 1024, "-o", model)
    found = results("eval", model, data / "test", "--normal", "healthy")
    assert found["detected"] > 0.99 and found["false_alarms"] < 0.1 and found["clipped"] < 0.1


@pytest.mark.parametrize(
    ("name", "options"),
    [("activity", "--window-size 128"), ("spoken", "--window-size 8192 --bands 24")],
)
def test_both_forms_are_exact(results, real_data, tmp_path, monkeypatch, name, options):
    monkeypatch.setattr(course, "MOST_WORK", 0)
    data, model = real_data / name, tmp_path / "m.npz"
    results("train", data / "train", *options.split(), "--augment", "none", "-o", model)
    for form in ("--sensor", "--no-host"):
        found = results("cosim", model, data / "test", "--limit", 2, form)
        assert (found["samples"], found["mismatches"]) == (2, 0)
