import gymnasium
import numpy as np
import pytest
import scipy.linalg as la
import scipy.sparse as sp
from scipy.optimize import linprog, lsq_linear

import bellcone


@pytest.mark.parametrize("states", [2, 50])
def test_dlqr_agrees_with_scipy(states):
    rng = np.random.default_rng(0)
    a, b, cross = (
        rng.normal(size=(states, states)) / states**0.5,
        rng.normal(size=(states, 2)),
        np.full((states, 2), 0.01),
    )
    gain, riccati, poles = bellcone.dlqr(a, b, np.eye(states), 2, cross)
    assert np.allclose(riccati, la.solve_discrete_are(a, b, np.eye(states), 2 * np.eye(2), s=cross))
    assert np.allclose(np.sort(np.abs(poles)), np.sort(np.abs(la.eigvals(a - b @ gain))))


def test_dlqr_raises_without_an_answer():
    with pytest.raises(bellcone.SolveError, match="infeasible"):
        bellcone.dlqr(2, 0, 1, 1)
    with pytest.raises(bellcone.InputError, match="B is"):
        bellcone.dlqr(np.eye(2), np.ones((3, 1)), 1, 1)


def test_every_layout_of_a_process_gives_value_iteration():
    rng = np.random.default_rng(0)
    rewards, chances, value = rng.normal(size=(4, 4)), rng.dirichlet(np.ones(4), (4, 4)), np.zeros(4)
    rewards[1, 0] = -np.inf
    for _ in range(500):
        value = (rewards + 0.9 * chances @ value).max(axis=1)
    processes = [
        bellcone.Mdp.from_arrays(rewards, chances, layout="state-first"),
        bellcone.Mdp.from_arrays(rewards, chances.swapaxes(0, 1), layout="action-first"),
        bellcone.Mdp.from_arrays(rewards.ravel(), sp.csc_matrix(chances.reshape(16, 4)), *np.divmod(np.arange(16), 4)),
    ]
    for result in (process.solve(0.9) for process in processes):
        assert np.allclose(result.value, value)
        assert [result.act(state) for state in range(4)] == (rewards + 0.9 * chances @ value).argmax(axis=1).tolist()
    with pytest.raises(bellcone.InputError, match="layout"):
        bellcone.Mdp.from_arrays(rewards, chances)


def test_a_state_without_actions_and_a_repeated_pair_are_refused():
    for actions, cause in [([0, 1], "state 1 has no action"), ([0, 0], "twice")]:
        with pytest.raises(bellcone.InputError, match=cause):
            bellcone.Mdp.from_arrays([1, 2], [[0, 1], [1, 0]], [0, 0], actions)


def test_a_gymnasium_table_ends_where_it_terminates():
    cliff = bellcone.Mdp.from_gymnasium(gymnasium.make("CliffWalking-v1")).solve(start=36)
    assert cliff.objective == pytest.approx(-13)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sp.csc_matrix, sp.dia_array])
def test_solve_qp_agrees_with_scipy(form):
    rng = np.random.default_rng(0)
    design, target, sides = rng.normal(size=(30, 6)), rng.normal(size=30), rng.normal(size=(40, 6))
    upper = np.r_[np.inf, np.full(5, 0.1)]
    x = bellcone.solve_qp(form(design.T @ design), -design.T @ target, lb=-0.1, ub=upper)
    assert np.allclose(x, lsq_linear(design, target, (-0.1, upper), method="bvls").x, atol=1e-6)
    x = bellcone.solve_qp(None, target[:6], G=form(sides), h=np.ones(40), A=np.ones(6), b=0.5)
    assert np.allclose(x, linprog(target[:6], sides, np.ones(40), np.ones((1, 6)), 0.5, (None, None)).x, atol=1e-6)


def test_solve_qp_gives_no_point_without_an_optimum():
    with pytest.warns(UserWarning, match="infeasible"):
        assert bellcone.solve_qp([[1]], [0], lb=1, ub=0) is None
    for matrix, cause in [
        ([[1, 1], [0.5, 1]], "symmetric"),
        ([[1, 2], [2, 1]], "convex"),
        ([[1, 2], [0, 5]], "symmetric"),
    ]:
        with pytest.raises(bellcone.InputError, match=cause):
            bellcone.solve_qp(matrix, [0, 0])


def test_a_controller_is_stepped_and_changed():
    controller = bellcone.Mpc(1, 1, 1, 1, horizon=3, input_min=-1, state_max=1)
    assert controller.step(1.5).input == pytest.approx([-0.9270509831248422])
    assert controller.objective == pytest.approx(1.5**2 * (1 + 5**0.5) / 2)
    assert np.allclose(np.diff(controller.planned_states, axis=0), controller.plan)
    step = controller.step(np.array([3]))
    assert (step.status, step.conflict, step.input.tolist()) == ("infeasible", "state_max[0] at stage 1", [-1])
    controller.set("state_max", np.inf)
    assert controller.step([3.0]).status == "optimal"
    with pytest.raises(bellcone.InputError, match="measured state is NaN"):
        controller.step([np.nan])
    with pytest.raises(bellcone.InputError, match="shape"):
        controller.set("reference", [1, 2])
