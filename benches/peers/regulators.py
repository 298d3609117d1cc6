"""The regulator against SLICOT, and robust synthesis against CVXPY and its solvers."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.linalg as la
import slycot

from families import Floats
from harness import cargo_bench, header, row, solve, timed, within

ACCURACY = 1e-5
# A peer is stopped after this many seconds.
PATIENCE = 30


@dataclass
class Plant:
    a: Floats
    b: Floats
    q: Floats
    r: Floats
    radius: float = 0.0

    def write(self, folder: Path, table: str, **keys: object) -> Path:
        for name in "abqr":
            np.save(folder / f"{name}.npy", getattr(self, name))
        keys |= {name.upper(): f"{name}.npy" for name in "abqr"}
        if table == "robust_lqr":
            keys |= {"error_A": self.radius, "error_B": self.radius}
        (folder / "plant.json").write_text(json.dumps({table: keys}))
        return folder / "plant.json"


def laplacian(states: int) -> Plant:
    eye = np.eye(states)
    return Plant(1.01 * eye + 0.01 * (np.eye(states, k=1) + np.eye(states, k=-1)), eye, 1e-3 * eye, eye, 0.05)


def random_plant(states: int, inputs: int, seed: int) -> Plant:
    """Slightly unstable, and without symmetry."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(states, states)), rng.normal(size=(states, inputs)) / states**0.5
    return Plant(1.05 * a / np.abs(la.eigvals(a)).max(), b, np.eye(states), np.eye(inputs), 0.02)


def ours(problem: Path) -> tuple[float, dict[str, Any]]:
    """The seconds of a solve in a running process, as the peers are timed, and the result of a fresh one."""
    return float(cargo_bench("warm", problem)), solve(problem)


def milliseconds(*seconds: float) -> list[str]:
    return [f"{1e3 * each:.3g}" if each < 1 else f"{1e3 * each:.0f}" for each in seconds]


def slicot_routines(plant: Plant) -> dict[str, Callable[[], Floats]]:
    a, b, q, r, (n, m) = plant.a, plant.b, plant.q, plant.r, plant.b.shape
    cross, eye = np.zeros((n, m)), np.eye(n)
    return {
        "SB02MD": lambda: slycot.sb02md(n, a.copy(), b @ np.linalg.solve(r, b.T), q.copy(), "D", ldwork=200 * n)[0],
        "SB02OD": lambda: slycot.sb02od(n, m, a, b, q, r, "D")[0],
        "SG02AD": lambda: slycot.sg02ad("D", "B", "N", "U", "Z", "N", "S", "N", n, m, 0, a, eye, b, q, r, cross)[1],
    }


def residual(plant: Plant, p: Floats) -> float:
    a, b = plant.a, plant.b
    pull = b.T @ p @ a
    return float(la.norm(plant.q + a.T @ p @ a - pull.T @ la.solve(plant.r + b.T @ p @ b, pull) - p) / la.norm(p))


def riccati(folder: Path, seed: int, scale: float) -> None:
    columns = ["Plant", "States", "Peer ms", "Routine", "Its residual", "bellcone ms", "Residual", "Ratio", "Cold ms"]
    header("The Riccati equation", columns)
    for n in [round(scale * states) for states in [10, 50, 200, 500]]:
        for name, plant in [("random", random_plant(n, max(n // 2, 1), seed)), ("Laplacian", laplacian(n))]:
            seconds, result = ours(plant.write(folder, "lqr"))
            repeats = max(2, 3000 // n // max(n // 10, 1))
            runs = {key: partial(timed, run, repeats) for key, run in slicot_routines(plant).items()}
            answers = {key: within(PATIENCE, run) for key, run in runs.items()}
            theirs, routine, p = min((answer[0], key, answer[1]) for key, answer in answers.items() if answer)
            errors = [f"{residual(plant, np.array(matrix)):.0e}" for matrix in [p, result["riccati"]]]
            peer, own, cold = milliseconds(theirs, seconds, result["seconds"]["solve"])
            row([name, n, peer, routine, errors[0], own, errors[1], f"{theirs / seconds:.1f}", cold])


def static_program(plant: Plant, budget: cp.Parameter | None) -> cp.Problem:
    """The program at a given γ², or without one the single program of the tight bound."""
    (n, m), zeros = plant.b.shape, np.zeros
    x, z, w = cp.Variable((n, n), symmetric=True), cp.Variable((m, n)), cp.Variable((m, m), symmetric=True)
    s = cp.Variable(2)
    t, after = 1 + cp.sum(s) if budget is None else 1, plant.a @ x - plant.b @ z
    rows = [
        [x - t * np.eye(n), after, zeros((n, n)), zeros((n, m))],
        [after.T, x, plant.radius * x, plant.radius * z.T],
        [zeros((n, n)), plant.radius * x, s[0] * np.eye(n), zeros((n, m))],
        [zeros((m, n)), plant.radius * z, zeros((m, n)), s[1] * np.eye(m)],
    ]
    constraints = [cp.bmat(rows) >> 0, cp.bmat([[w, z], [z.T, x]]) >> 0]
    constraints += [] if budget is None else [cp.sum(s) == budget]
    return cp.Problem(cp.Minimize(cp.trace(plant.q @ x) + cp.trace(plant.r @ w)), constraints)


def response_program(plant: Plant, length: int) -> cp.Problem:
    n, m = plant.b.shape
    phi, g = cp.Variable((n + m, n * length)), cp.Variable((n * length, n * length), symmetric=True)
    beta, v, eye = cp.Variable(2), cp.Variable(), np.eye(n)
    after, h = np.hstack([plant.a, plant.b]) @ phi, plant.radius * phi
    budgets = cp.diag(cp.hstack([beta[0] * np.ones(n), beta[1] * np.ones(m)]))
    constraints = [phi[:n, :n] == (1 + cp.sum(beta) + v) * eye, phi[:n, n:] == after[:, :-n]]
    constraints += [cp.bmat([[g, h.T], [h, budgets]]) >> 0]
    constraints += [cp.bmat([[v * eye, after[:, -n:]], [after[:, -n:].T, v * eye]]) >> 0]
    for lag in range(length):
        total = sum(g[n * i : n * (i + 1), n * (i + lag) : n * (i + lag + 1)] for i in range(length - lag))
        constraints += [total == 0 if lag else (total - cp.sum(beta) * eye)[np.triu_indices(n)] == 0]
    return cp.Problem(cp.Minimize(cp.sum_squares(la.cholesky(la.block_diag(plant.q, plant.r)) @ phi)), constraints)


def solver_settings(solver: str) -> list[dict[str, Any]]:
    """From the loosest precision to the finest."""
    if solver == "SCS":
        return [{"solver": solver, "eps": eps, "warm_start": False} for eps in [1e-4, 1e-5, 1e-6, 1e-7, 1e-8]]
    keys = ["tol_gap_abs", "tol_gap_rel", "tol_feas"]
    return [{"solver": solver, "max_threads": 1, "warm_start": False} | dict.fromkeys(keys, t) for t in [1e-6, 1e-8]]


def fastest(run: Callable[..., tuple[float, float]], solvers: list[str], optimum: float) -> tuple[float, str]:
    """The least seconds of `run(**settings)`, which also gives the objective, at the accuracy."""
    times = [(float(PATIENCE), "none")]
    for solver in solvers:
        for settings in solver_settings(solver):
            if (answer := within(min(PATIENCE, 2 + 6 * min(times)[0]), partial(run, **settings))) is None:
                break
            if abs(answer[1] / optimum - 1) <= ACCURACY:
                times.append((answer[0], solver))
                break
    return min(times)


def solver_alone(problem: cp.Problem, **settings: Any) -> tuple[float, float]:
    seconds = []
    for _ in range(3):
        problem.solve(**settings)
        seconds.append(problem.solver_stats.solve_time + (problem.solver_stats.setup_time or 0))
    return min(seconds), problem.value


def published_search(plant: Plant, **settings: Any) -> tuple[float, float]:
    """A golden section over γ, on one compiled program."""

    def search() -> float:
        budget = cp.Parameter(nonneg=True)
        problem = static_program(plant, budget)

        def probe(gamma: float) -> tuple[float, float]:
            budget.value = gamma**2
            try:
                return gamma, problem.solve(**settings | {"warm_start": True}) / (1 - gamma) ** 2
            except cp.SolverError:
                return gamma, np.inf

        ratio, low, high = (5**0.5 - 1) / 2, 0.0, 1.0
        left, right = probe(1 - ratio), probe(ratio)
        while high - low > 1e-3:
            if left[1] < right[1]:
                high, right = right[0], left
                left = probe(high - ratio * (high - low))
            else:
                low, left = left[0], right
                right = probe(low + ratio * (high - low))
        return min(left[1], right[1])

    return timed(search, repeats=1)


def static_gain(folder: Path, seed: int, scale: float) -> None:
    columns = ["Search ms", "bellcone ms", "Ratio", "One program, ms", "Solver", "bellcone ms", "Ratio"]
    header("A robust static gain", ["Plant", "States", *columns])
    for n in [round(scale * states) for states in [3, 6, 10, 20]]:
        for name, plant in [("Laplacian", laplacian(n)), ("random", random_plant(n, n, seed))]:
            published, result = ours(plant.write(folder, "robust_lqr", bound="published"))
            search, _ = fastest(partial(published_search, plant), ["SCS", "CLARABEL"], result["objective"])
            tight, result = ours(plant.write(folder, "robust_lqr"))
            alone = partial(solver_alone, static_program(plant, None))
            single, solver = fastest(alone, ["SCS", "CLARABEL"], result["objective"])
            first = [*milliseconds(search, published), f"{search / published:.0f}"]
            row([name, n, *first, *milliseconds(single), solver, *milliseconds(tight), f"{single / tight:.1f}"])


def finite_response(folder: Path, seed: int, scale: float) -> None:
    header("A robust finite response", ["Plant", "States", "Length", "SCS ms", "bellcone ms", "Ratio"])
    for n, length in [(3, 8), (3, 16), (3, 32), (6, 16)]:
        for name, plant in [("Laplacian", laplacian(n)), ("random", random_plant(n, n, seed))]:
            steps = round(scale * length)
            seconds, result = ours(plant.write(folder, "robust_lqr", controller="fir", length=steps))
            theirs, _ = fastest(partial(solver_alone, response_program(plant, steps)), ["SCS"], result["objective"])
            row([name, n, steps, *milliseconds(theirs, seconds), f"{theirs / seconds:.1f}"])
