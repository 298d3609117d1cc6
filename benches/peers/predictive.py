"""MPC steps against DAQP, PIQP and OSQP. The peers are not charged for Python's overhead."""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import daqp
import numpy as np
import osqp
import piqp
import scipy.sparse as sp

from families import Floats
from harness import cargo_bench, header, row, within
from masses import STEPS, Masses

ACCURACY = 1e-6
RUNS = 5
PATIENCE = 90

# From a measured state to the first input, which is None if there is no plan, and the seconds.
Stepper = Callable[[Floats], tuple[Floats | None, float]]


def daqp_steps(plant: Masses, shifts: bool) -> Stepper:
    """The condensed, prestabilised problem."""
    (free, forced), (lower, upper) = plant.prestabilised(), plant.limits()
    m, width, count = plant.inputs, len(plant.limit), forced.shape[1]
    kinds = np.tile(np.r_[np.zeros(m), np.full(plant.states, 8 * bool(plant.penalty))], plant.horizon).astype(np.int32)
    model = daqp.Model()
    model.setup(np.eye(count), np.zeros(count), forced, upper, lower, kinds.copy())
    model.settings = {"primal_tol": 1e-7, "iter_limit": 100_000}
    if plant.penalty:
        # Its soft limits need a quadratic price too. This is the faintest that stays accurate.
        price, give = np.full(len(upper), plant.penalty / 2), np.full(len(upper), 1e7)
        model.soft_weights(rho_l=give, rho_u=give, w_l=price, w_u=price)
    sense = kinds.copy()

    def step(state: Floats) -> tuple[Floats | None, float]:
        start, begun = plant.start(state), time.perf_counter()
        drift = free @ start
        model.update(bupper=upper - drift, blower=lower - drift, sense=sense if shifts else None)
        seconds = time.perf_counter() - begun
        z, _, flag, info = model.solve()
        sense[:] = kinds
        sense[:-width] |= np.select([info["lam"] > 0, info["lam"] < 0], [1, 3], 0).astype(np.int32)[width:]
        return (drift[:m] + forced[:m] @ z + plant.target[:m] if flag > 0 else None), seconds + info["solve_time"]

    return step


def with_daqp(plant: Masses, shifts: bool) -> Stepper:
    """DAQP's clock leaves out the update, so that is timed here, less the time of a step with nothing to do."""
    step, idle = daqp_steps(plant, shifts), daqp_steps(Masses(2, 1), shifts)
    overhead = np.quantile([idle(np.zeros(2))[1] for _ in range(200)], 0.2)

    def net(state: Floats) -> tuple[Floats | None, float]:
        force, seconds = step(state)
        return force, seconds - overhead

    return net


def staged(plant: Masses) -> tuple[sp.csc_matrix, Floats, sp.csc_matrix, sp.csc_matrix, list[Floats]]:
    """P, q, the dynamics, the soft rows, and the limits of those rows and of the variables."""
    n, m, stages = plant.states, plant.inputs, plant.horizon
    slacks = n if plant.penalty else 0
    hessian, dynamics = plant.sparse(m + n + slacks)
    lower, upper = (limit.reshape(stages, -1) for limit in plant.limits())
    hard, endless = m + n - slacks, np.full((stages, slacks), np.inf)
    # x + s ≥ lower and x − s ≤ upper, with s ≥ 0.
    both = np.vstack([np.c_[np.zeros((slacks, m)), np.eye(slacks, n), sign * np.eye(slacks)] for sign in (1, -1)])
    limits = [
        np.c_[lower[:, hard:], -endless],
        np.c_[endless, upper[:, hard:]],
        np.c_[lower[:, :hard], -endless, np.zeros((stages, slacks))],
        np.c_[upper[:, :hard], endless, endless],
    ]
    price = np.tile(np.r_[np.zeros(m + n), np.full(slacks, (plant.penalty or 0) / 2)], stages)
    return hessian, price, dynamics, sp.kron(sp.eye(stages), sp.csc_matrix(both), "csc"), [x.ravel() for x in limits]


def with_piqp(plant: Masses, tolerance: float) -> Stepper:
    hessian, price, dynamics, soft, limits = staged(plant)
    solver, known = piqp.SparseSolver(), np.zeros(dynamics.shape[0])
    settings = solver.settings
    settings.kkt_solver, settings.compute_timings, settings.max_iter = piqp.KKTSolver.sparse_multistage, True, 50
    settings.eps_abs = settings.eps_duality_gap_abs = tolerance
    settings.eps_rel = settings.eps_duality_gap_rel = 1e-3 * tolerance
    rows = [soft, *limits[:2]] if plant.penalty else [None] * 3
    solver.setup(hessian, price, dynamics, known, *rows, *limits[2:])

    def step(state: Floats) -> tuple[Floats | None, float]:
        known[: plant.states] = plant.a @ plant.start(state)
        solver.update(b=known)
        is_solved = solver.solve() == piqp.PIQP_SOLVED
        first = solver.result.x[: plant.inputs] + plant.target[: plant.inputs]
        return (first if is_solved else None), solver.result.info.solve_time

    return step


def with_osqp(plant: Masses, tolerance: float) -> Stepper:
    hessian, price, dynamics, soft, limits = staged(plant)
    lower, upper = (np.r_[np.zeros(dynamics.shape[0]), limits[side], limits[2 + side]] for side in (0, 1))
    solver, rows = osqp.OSQP(), sp.vstack([dynamics, soft, sp.eye(len(price))], format="csc")
    options = {"eps_abs": tolerance, "eps_rel": tolerance, "polishing": True, "max_iter": 100_000, "verbose": False}
    solver.setup(hessian, price, rows, lower, upper, **options)

    def step(state: Floats) -> tuple[Floats | None, float]:
        lower[: plant.states] = upper[: plant.states] = plant.a @ plant.start(state)
        solver.update(l=lower, u=upper)
        result = solver.solve(raise_error=False)
        return result.x[: plant.inputs] + plant.target[: plant.inputs], result.info.solve_time + result.info.polish_time

    return step


def record(plant: Masses, seed: int) -> None:
    """Noise on the velocities, and a kick every 25 steps. A state without a plan is drawn in until it has one."""
    rng, state, exact = np.random.default_rng(seed), np.zeros(plant.states), with_piqp(plant, 1e-10)
    for step in range(STEPS):
        noise = np.r_[np.zeros(plant.states // 2), rng.uniform(-0.5, 0.5, plant.states // 2)]
        state = state + (noise if step % 25 else rng.uniform(-1, 1, plant.states) * plant.state_max)
        while (force := exact(state)[0]) is None:
            state = 0.85 * state
        plant.measured.append(state)
        plant.answers.append(force)
        state = plant.a @ state + plant.b @ force


def replay(plant: Masses, make: Callable[[], Stepper]) -> Floats | None:
    """Each step's least seconds over some runs, if every first input is right."""
    runs: list[list[float]] = []
    while len(runs) < RUNS and np.sum(runs) < 3:
        steps = list(map(make(), plant.measured))
        for (force, _), answer in zip(steps, plant.answers, strict=True):
            if force is None or np.abs(force - answer).max() > ACCURACY:
                return None
        runs.append([seconds for _, seconds in steps])
    return np.asarray(np.min(runs, axis=0))


def best(plant: Masses, peer: str) -> Floats | None:
    """At the settings with the least median that are accurate enough."""
    if peer == "DAQP":
        tries = [
            within(PATIENCE, partial(replay, plant, partial(with_daqp, plant, shifts))) for shifts in (True, False)
        ]
        return min((times for times in tries if times is not None), key=np.median, default=None)
    stepper = with_piqp if peer == "PIQP" else with_osqp
    for tolerance in (1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10):
        if (times := within(PATIENCE, partial(replay, plant, partial(stepper, plant, tolerance)))) is not None:
            return times
    return None


def table(title: str, plants: list[Masses], peers: list[str], folder: Path, seed: int) -> None:
    header(
        f"{title}: microseconds a step, median / worst", ["States, horizon", "bellcone", *peers, "Ratio to the best"]
    )
    for plant in plants:
        record(plant, seed)
        ours = np.array(json.loads(cargo_bench("steps", *plant.write(folder), str(RUNS))))
        assert np.abs(ours[:, 1:] - plant.answers).max() <= ACCURACY
        times = [ours[:, 0], *(best(plant, peer) for peer in peers)]
        figures = [None if each is None else 1e6 * np.array([np.median(each), each.max()]) for each in times]
        ratios = np.min([each for each in figures[1:] if each is not None], axis=0) / figures[0]
        cells = ["inexact" if each is None else " / ".join(f"{float(f'{x:.3g}'):g}" for x in each) for each in figures]
        row([f"{plant.states}, {plant.horizon}", *cells, f"{ratios[0]:.1f} / {ratios[1]:.1f}"])


def masses(folder: Path, seed: int, scale: float) -> None:
    sizes = [(4, 10), (12, 30), (12, 100), (30, 30), (60, 30)]
    table("Oscillating masses", [Masses(n, round(scale * stages)) for n, stages in sizes], ["DAQP"], folder, seed)


def saturated(folder: Path, seed: int, scale: float) -> None:
    plants = [Masses(n, round(scale * 30), force=0.15, reach=4.0) for n in (12, 30)]
    table("Most inputs saturated", plants, ["DAQP", "PIQP"], folder, seed)


def soft_tracking(folder: Path, seed: int, scale: float) -> None:
    plants = [Masses(n, round(scale * stages), penalty=20.0) for n, stages in [(4, 10), (12, 30), (30, 30)]]
    table("Soft limits and a reference", plants, ["DAQP", "PIQP", "OSQP"], folder, seed)
