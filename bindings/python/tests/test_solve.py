import json
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.linalg as la
import scipy.sparse as sp

import bellcone
from bellcone.testing import assert_snapshot

PROBLEMS = Path(__file__).parents[3] / "problems"
ENDLESS = {"policy_search": {"environment": "CartPole-v1", "iterations": 10**9}}


def plant(states, inputs=2):
    rng = np.random.default_rng(states)
    return rng.normal(size=(states, states)) / states**0.5, rng.normal(size=(states, inputs))


@pytest.mark.parametrize(
    "form", [np.array, np.asfortranarray, sp.csr_array, sp.coo_matrix, pd.DataFrame, np.ndarray.tolist]
)
@pytest.mark.parametrize("states", [3, 12])
def test_any_form_of_a_matrix_is_the_same(form, states):
    a, b = plant(states)
    result = bellcone.solve({"lqr": {"A": form(a), "B": form(b), "Q": np.int64(1), "R": np.float32(2)}}, threads=1)
    assert np.allclose(result.riccati, la.solve_discrete_are(a, b, np.eye(states), 2 * np.eye(2)))
    assert np.allclose(result.act(np.ones(states)), -result.gain.sum(axis=1))


@pytest.mark.parametrize("name", sorted(path.name for path in PROBLEMS.glob("*.toml")))
def test_a_result_survives_saving_and_pickling(name, tmp_path):
    result = bellcone.solve(PROBLEMS / name)
    result.save(tmp_path / "result.json.gz")
    for copy in [bellcone.load(tmp_path / "result.json.gz"), pickle.loads(pickle.dumps(result))]:
        assert copy == result
        assert list(map(type, copy.values())) == list(map(type, result.values()))
        np.testing.assert_equal(
            {k: v for k, v in copy.items() if k != "problem"}, {k: v for k, v in result.items() if k != "problem"}
        )


def test_each_kind_of_policy_acts():
    repair = bellcone.solve(PROBLEMS / "machine-repair.toml")
    assert [repair.act(state) for state in repair.states] == repair.policy
    tracking = bellcone.solve(PROBLEMS / "soft-tracking.toml")
    assert np.allclose([tracking.act(state) for state in tracking.states[:-1]], tracking.inputs)
    tracking.reset()
    assert np.allclose(tracking.act(tracking.states[0]), tracking.inputs[0])
    pendulum = bellcone.solve(PROBLEMS / "pendulum-fitted.toml")
    assert np.allclose([pendulum.act(state) for state in pendulum.states[:20]], pendulum.inputs[:20])
    limited = bellcone.solve(PROBLEMS / "transmitter.toml")
    state, shares = max(
        zip(limited.states, limited.policy_probabilities, strict=True), key=lambda pair: -max(pair[1].values())
    )
    draws = [limited.act(state) for _ in range(4000)]
    assert all(abs(draws.count(action) / 4000 - share) < 0.03 for action, share in shares.items())
    for result, seen in [(repair, "gone"), (tracking, [1, 2, 3]), (pendulum, [np.nan, 0])]:
        with pytest.raises(bellcone.InputError):
            result.act(seen)


def test_tables_stand_for_files():
    table, known = pd.read_csv(PROBLEMS / "machine-repair.csv"), bellcone.solve(PROBLEMS / "machine-repair.toml")
    for form in [table, table.to_dict("list"), table.to_records(index=False)]:
        assert np.allclose(bellcone.solve({"mdp": {"transitions": form, "discount": 0.95}}).value, known.value)
    (a, b), rng = plant(3), np.random.default_rng(0)
    x, u = rng.normal(size=(40, 3)), rng.normal(size=(40, 2))
    assert np.allclose(
        bellcone.solve({"lqr": {"data": {"x": x, "u": u, "next_x": x @ a.T + u @ b.T}, "Q": 1, "R": 1}}).A, a
    )


def test_an_error_has_the_message_of_the_command(tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps({"lqr": {"A": 1, "B": 1, "Q": -1, "R": 1}}))
    with pytest.raises(ValueError, match="positive semidefinite") as raised:
        bellcone.solve(tmp_path / "bad.json")
    command = subprocess.run(
        [sys.executable, "-m", "bellcone", "solve", tmp_path / "bad.json"], capture_output=True, text=True
    )
    assert (command.returncode, command.stderr.strip()) == (2, f"error: {raised.value}")
    with pytest.raises(bellcone.InputError, match="lqr.A"):
        bellcone.solve({"lqr": {"A": np.full((9, 9), np.nan), "B": 1, "Q": 1, "R": 1}})


def test_a_solve_releases_the_gil_and_keeps_its_time_limit():
    solving, ticks = threading.Thread(target=bellcone.solve, args=[ENDLESS], kwargs={"time_limit": 0.5}), 0
    solving.start()
    while solving.is_alive():
        time.sleep(0.005)
        ticks += 1
    assert ticks > 10


def test_ctrl_c_is_answered():
    script = (
        f"import bellcone\nprint(flush=True)\ntry: bellcone.solve({ENDLESS})\nexcept KeyboardInterrupt: print('heard')"
    )
    prepare = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    with subprocess.Popen([sys.executable, "-c", prepare + script], stdout=subprocess.PIPE, text=True) as child:
        child.stdout.readline()
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=20)[0] == "heard\n"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_solves():
    here = bellcone.solve(PROBLEMS / "laplacian.toml")
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        assert pool.submit(bellcone.solve, PROBLEMS / "laplacian.toml").result(20).objective == here.objective


def test_snapshots_are_those_of_the_command(tmp_path, monkeypatch):
    monkeypatch.delenv("BELLCONE_ACCEPT", raising=False)
    assert_snapshot(PROBLEMS / "laplacian.toml", PROBLEMS / "laplacian.toml.snap")
    problem, file = {"lqr": {"A": 1, "B": 1, "Q": 1, "R": 1}}, tmp_path / "golden.snap"
    with pytest.raises(AssertionError, match="no snapshot"):
        assert_snapshot(problem, file)
    with monkeypatch.context() as accepting:
        accepting.setenv("BELLCONE_ACCEPT", "1")
        assert_snapshot(problem, file)
    assert "1.618034" in file.read_text()
    with pytest.raises(AssertionError, match="gain"):
        assert_snapshot({"lqr": problem["lqr"] | {"R": 1.001}}, file)


def test_an_archive_takes_the_names_of_a_table():
    rng = np.random.default_rng(0)
    x, u = rng.normal(size=(50, 1)), rng.normal(size=(50, 1))
    data = {"x": x, "u": u, "x_next": 0.5 * x + u, "run": 3}
    result = bellcone.solve({"lqr": {"data": data, "Q": 1, "R": 1}})
    np.testing.assert_allclose(result.gain, bellcone.dlqr(0.5, 1, 1, 1)[0])
    assert result.warnings == ["array `run` of the data is not used"]


def test_a_stack_of_matrices_is_a_plant_that_varies(tmp_path):
    stack = np.array([[[2.0]], [[0.5]], [[1.0]]])
    np.save(tmp_path / "a.npy", stack)
    table = {"B": 1, "Q": 1, "R": 1, "horizon": 2, "initial_state": 1, "terminal": 0}
    # The last input is idle, so the first costs u² + (2 + u)² beside x² = 1.
    for a in [tmp_path / "a.npy", stack]:
        assert bellcone.solve({"mpc": {"A": a, **table}}).objective == pytest.approx(3)


@pytest.mark.parametrize("names", [np.array([False, True]), np.float32([0.1, 0.2])])
def test_columns_keep_the_names_in_them(names):
    table = {"state": names, "action": [0, 0], "next_state": names[::-1], "probability": [1, 1], "cost": [1, 2]}
    result = bellcone.solve({"mdp": {"transitions": table, "discount": 0.5, "start": str(names[0])}})
    assert result.objective == pytest.approx(8 / 3)
