import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import gymnasium
import numpy as np
import pytest
from distributed import Client, LocalCluster
from gymnasium.wrappers import TransformReward

import bellcone

STATES = 5
EXPERIMENT = {
    "experiment": {
        "environment": {"linear": {"A": 1.01 * np.eye(STATES), "B": 1, "noise": 1}},
        "Q": 0.001,
        "R": 1,
        "episode_steps": 6,
        "samples": [300, 600],
        "seeds": 40,
        "methods": {"nominal": {"lqr": {}}, "robust": {"robust_lqr": {"gamma": 0.999}}},
    }
}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    out = tmp_path_factory.mktemp("local")
    cells = bellcone.run(EXPERIMENT, out)
    assert [(cell.method, cell.samples, cell.trials) for cell in cells[:2]] == [
        ("nominal", 300, 40),
        ("nominal", 600, 40),
    ]
    return (out / "trials.csv").read_text()


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_rows(local, tmp_path):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client, ThreadPoolExecutor(1) as background:
        victim = next(iter(client.run(os.getpid).values()))
        running = background.submit(bellcone.run, EXPERIMENT, tmp_path, executor=client)
        while not (running.done() or any(tmp_path.glob("journal/*"))):
            time.sleep(0.002)
        os.kill(victim, signal.SIGKILL)
        assert not running.done()
        running.result(120)
    assert (tmp_path / "trials.csv").read_text() == local


def test_a_failing_executor_loses_nothing(local, tmp_path):
    class Flaky(ThreadPoolExecutor):
        def submit(self, work, document, trials, *rest):
            return (
                super().submit(int, "lost")
                if ("robust", 7) in trials
                else super().submit(work, document, trials, *rest)
            )

    with Flaky(2) as executor, pytest.raises(ValueError, match="lost"):
        bellcone.run(EXPERIMENT, tmp_path, executor)
    assert len((tmp_path / "trials.csv").read_text().splitlines()) == len(local.splitlines()) - 2
    bellcone.run(EXPERIMENT, tmp_path)
    assert (tmp_path / "trials.csv").read_text() == local


def test_a_gymnasium_environment_travels_to_the_workers(tmp_path):
    methods = {"search": {"policy_search": {"batch": 2}}}
    experiment = {
        "experiment": {
            "environment": "Acrobot-v1",
            "episode_steps": 20,
            "samples": [200],
            "seeds": 2,
            "methods": methods,
        }
    }
    with ThreadPoolExecutor(2) as executor:
        assert bellcone.run(experiment, tmp_path / "far", executor) == bellcone.run(experiment, tmp_path / "near")
    plain, doubled = (TransformReward(gymnasium.make("Acrobot-v1"), partial(np.multiply, factor)) for factor in (1, 2))
    bellcone.run({"experiment": experiment["experiment"] | {"environment": plain}}, tmp_path / "wrapped")
    with pytest.raises(bellcone.InputError, match="different experiment"):
        bellcone.run({"experiment": experiment["experiment"] | {"environment": doubled}}, tmp_path / "wrapped")
