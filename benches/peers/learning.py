"""Convex Q-learning on MountainCar: against the same program built with SciPy, and its policy in Gymnasium."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import clarabel
import gymnasium
import numpy as np
import piqp
import scipy.sparse as sp
from scipy.optimize import linprog

from families import Floats
from harness import header, peak_bytes, row, solve, timed, within

LOW, HIGH = np.array([-1.2, -0.07]), np.array([0.5, 0.07])
ACTIONS, HOLD = 3, 10
# A peer is stopped at this multiple of bellcone's time, plus a second.
PATIENCE = 30


@dataclass
class Log:
    x: Floats
    u: Any
    next_x: Floats
    cost: Floats
    terminated: Any

    @classmethod
    def drawn(cls, samples: int, seed: int) -> "Log":
        """Uniform states and actions, each held until the goal or for some steps."""
        rng = np.random.default_rng(seed)
        x, u = rng.uniform(LOW, HIGH, (samples, 2)), rng.integers(ACTIONS, size=samples)
        (position, velocity), cost, is_home = x.T.copy(), np.zeros(samples), np.zeros(samples, bool)
        for _ in range(HOLD):
            cost += ~is_home
            velocity = np.clip(velocity + 0.001 * (u - 1) - 0.0025 * np.cos(3 * position), -0.07, 0.07)
            position = np.clip(position + velocity, -1.2, 0.6)
            velocity[(position == -1.2) & (velocity < 0)] = 0
            is_home |= (position >= 0.5) & (velocity >= 0)
        return cls(x, u, np.column_stack([position, velocity]), cost, is_home)

    def write(self, folder: Path, side: int, **keys: object) -> Path:
        np.savez(folder / "log.npz", **vars(self))
        basis = {"hats": {"low": LOW.tolist(), "high": HIGH.tolist(), "points": side}}
        (folder / "log.json").write_text(json.dumps({"q_learning": {"data": "log.npz", "basis": basis, **keys}}))
        return folder / "log.json"


def hats(points: Floats, side: int, scale: Any = 1.0, first: Any = 0, blocks: int = 1) -> sp.csr_array:
    """Bilinear features, with each row times `scale` and moved right by `first`."""
    place = np.clip((points - LOW) / (HIGH - LOW), 0, 1) * (side - 1)
    cell = np.minimum(place.astype(np.int32), side - 2)
    (s, t), corner = (place - cell).T, cell[:, 0] * side + cell[:, 1] + first
    weights = (np.array([(1 - s) * (1 - t), (1 - s) * t, s * (1 - t), s * t]) * scale).T
    columns = corner[:, None] + np.array([0, 1, side, side + 1], np.int32)
    shape = (len(points), blocks * side**2)
    return sp.csr_array((weights.ravel(), columns.ravel(), 4 * np.arange(len(points) + 1)), shape)


def program(log: Log, side: int, rows: str) -> tuple[Floats, sp.csc_matrix, Floats]:
    """Maximise μ'θ subject to Gθ ≤ h. The weights μ have a mean of 1, which suits absolute tolerances."""
    onward = hats(log.next_x, side, ~log.terminated)
    if rows == "per-sample":
        own = hats(log.x, side)
        return side**2 * own.mean(axis=0), sp.csc_matrix(own - onward), log.cost
    tests = hats(log.x, side, first=log.u * side**2, blocks=ACTIONS).T.tocsr()
    mass = tests.sum(axis=1)
    means = sp.diags_array(1 / mass[mass > 0]) @ tests[mass > 0]
    g = sp.vstack([sp.eye_array(side**2)] * ACTIONS, format="csr")[mass > 0] - means @ onward
    return side**2 * mass.reshape(ACTIONS, -1).sum(axis=0) / len(log.cost), sp.csc_matrix(g), means @ log.cost


def by_peer(peer: str, log: Log, side: int, rows: str) -> float:
    mu, g, h = program(log, side, rows)
    zero = sp.csc_matrix((len(mu), len(mu)))
    if peer == "Clarabel":
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-6
        theta = clarabel.DefaultSolver(zero, -mu, g, h, [clarabel.NonnegativeConeT(len(h))], settings).solve().x
    elif peer.startswith("PIQP"):
        solver = piqp.SparseSolver()
        solver.settings.eps_abs = solver.settings.eps_duality_gap_rel = solver.settings.eps_rel = 1e-6
        if peer == "PIQP, condensed":
            solver.settings.kkt_solver = piqp.KKTSolver.sparse_ldlt_ineq_cond
        solver.setup(zero, -mu, None, None, g, None, h)
        solver.solve()
        theta = solver.result.x
    else:
        theta = linprog(-mu, g, h, bounds=(None, None), method=peer).x
    return float(mu @ theta) / side**2


def against_lp_solvers(folder: Path, seed: int, scale: float) -> None:
    header("From transitions to a policy", ["Rows", "Features", "Peer ms", "Peer", "bellcone ms", "Ratio"])
    log = Log.drawn(round(scale * 100_000), seed)
    for rows, side in [("lumped", 30), ("lumped", 64), ("per-sample", 32)]:
        result = solve(log.write(folder, side, rows=rows), repeats=5)
        ours = result["seconds"]["solve"]
        best, winner = PATIENCE * ours, ""
        for peer in ["PIQP, condensed", "PIQP", "Clarabel", "highs-ds", "highs-ipm"]:
            answer = within(3 * best + 1, partial(timed, partial(by_peer, peer, log, side, rows)))
            if answer and abs(answer[1] / result["objective"] - 1) <= 1e-5:
                best, winner = min((best, winner), (answer[0], peer))
        over = "" if winner else "over "
        row([rows, side**2, f"{over}{1e3 * best:.0f}", winner, f"{1e3 * ours:.0f}", f"{over}{best / ours:.1f}"])


def long_logs(folder: Path, seed: int, scale: float) -> None:
    header("Long logs", ["Transitions", "Rows", "Seconds", "Peak MB", "Of which reading"])
    for samples in [round(scale * count) for count in [1e6, 1e7]]:
        log = Log.drawn(samples, seed)
        reading = peak_bytes(log.write(folder, 2))
        for rows in ["lumped", "galerkin"]:
            problem = log.write(folder, 30, rows=rows)
            seconds = solve(problem, repeats=2)["seconds"]["solve"]
            row([samples, rows, f"{seconds:.2f}", f"{peak_bytes(problem) / 1e6:.0f}", f"{reading / 1e6:.0f}"])


def steps_in_gymnasium(result: dict[str, Any]) -> float:
    """The mean over Gymnasium's first hundred reset seeds."""
    side, weights = result["basis"]["hats"]["points"][0], np.array(result["q_weights"], float)
    environment, steps = gymnasium.make("MountainCar-v0"), 0
    for seed in range(100):
        state, is_over = environment.reset(seed=seed)[0], False
        while not is_over:
            state, _, terminated, truncated, _ = environment.step(int(np.argmin(hats(state[None], side) @ weights)))
            steps, is_over = steps + 1, terminated or truncated
    return steps / 100


def policies(folder: Path, seed: int, scale: float) -> None:
    header("MountainCar in Gymnasium", ["Method", "Samples", "Data seeds", "Mean steps"])
    methods: list[tuple[str, int, int, int, dict[str, object]]] = [
        ("Lumped", 30_000, 30, 10, {}),
        ("The QP", 100_000, 20, 3, {"kappa": 0.1}),
        ("The iteration", 100_000, 20, 3, {"kappa": 0.1, "method": "convex-iterative"}),
    ]
    for name, samples, side, seeds, keys in methods:
        logs = (Log.drawn(round(scale * samples), seed + k) for k in range(seeds))
        means = [steps_in_gymnasium(solve(log.write(folder, side, **keys), repeats=1)) for log in logs]
        row([name, round(scale * samples), seeds, f"{min(means):.1f} to {max(means):.1f}"])
