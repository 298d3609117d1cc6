"""Experiments against the same trials in vectorised NumPy and parametrised CVXPY."""

import csv
import json
import shutil
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.linalg as la
import tomllib

from families import Floats
from harness import BINARY, ROOT, header, row, timed

GAMMA = 0.999
REPLICAS = 2000
SAMPLED_SEEDS = 5


class Experiment:
    """One of the worked experiments."""

    def __init__(self, name: str) -> None:
        self.keys = tomllib.loads((ROOT / "problems" / "experiments" / f"{name}.toml").read_text())["experiment"]
        plant = self.keys["environment"]["linear"]
        self.a, self.noise, self.steps = np.array(plant["A"], float), plant["noise"], self.keys["episode_steps"]
        self.b, self.q = (self.matrix(given, len(self.a)) for given in (plant["B"], self.keys["Q"]))
        self.n, self.m = self.b.shape
        self.r = self.matrix(self.keys["R"], self.m)
        self.optimum = np.trace(la.solve_discrete_are(self.a, self.b, self.q, self.r))

    @staticmethod
    def matrix(given: Any, side: int) -> Floats:
        return np.array(given, float) if isinstance(given, list) else given * np.eye(side)

    def ours(self, folder: Path, threads: int, **changes: object) -> tuple[float, list[str]]:
        """The seconds of the whole command, and each method's median at the last budget."""
        (folder / "sweep.json").write_text(json.dumps({"experiment": self.keys | changes}))

        def run() -> None:
            shutil.rmtree(folder / "out", ignore_errors=True)
            words = ["run", folder / "sweep.json", "--out", folder / "out", f"--threads={threads}"]
            subprocess.run([str(word) for word in [BINARY, *words]], check=True, capture_output=True)

        seconds = timed(run, 2)[0]
        cells = csv.DictReader((folder / "out" / "summary.csv").read_text().splitlines())
        return seconds, list({cell["method"]: f"{float(cell['median']):.2g}" for cell in cells}.values())

    def relative_costs(self, gains: Floats) -> Floats:
        closed = self.a - self.b @ gains
        is_stable = np.abs(np.linalg.eigvals(closed)).max(axis=-1) < 1
        closed, cost = closed * is_stable[..., None, None], self.q + gains.mT @ self.r @ gains
        for _ in range(20):
            cost, closed = cost + closed.mT @ cost @ closed, closed @ closed
        return np.where(is_stable, np.trace(cost, axis1=-2, axis2=-1) / self.optimum - 1, np.inf)

    def search(self, keys: dict[str, Any], seeds: int) -> Floats:
        """All seeds and episodes at once, along the last axes. Gives the costs at the last budget."""
        rng, is_paired = np.random.default_rng(0), keys["method"] == "random-search"
        size, sigma, shape = keys["step_size"], keys["exploration"], (self.m, self.n, seeds)
        gain, mean, square, baseline = np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros((seeds, 1))
        budgets, scores = list(self.keys["samples"]), []
        for count in range(1, budgets[-1] // (8 * self.steps) + 1):
            delta = rng.standard_normal((*shape, 4)) if is_paired else np.zeros((*shape, 4))
            tried = (gain[..., None] + sigma * np.concatenate([delta, -delta], -1)).reshape(self.m, self.n, -1)
            x = np.zeros((self.n, 8 * seeds)) + np.reshape(self.keys["initial_state"], (-1, 1))
            paid, score = np.zeros(8 * seeds), np.zeros_like(tried)
            for _ in range(self.steps):
                u = -(tried * x).sum(1)
                if not is_paired:
                    push = sigma * rng.standard_normal(u.shape)
                    u -= push
                    score += push[:, None] * x
                paid += (x * (self.q @ x)).sum(0) + (u * (self.r @ u)).sum(0)
                x = self.a @ x + self.b @ u + self.noise * rng.standard_normal(x.shape)
            costs = paid.reshape(seeds, 8)
            if is_paired:
                gain -= size * ((costs[:, :4] - costs[:, 4:]) * delta).mean(-1) / costs.std(1)
            else:
                slope = ((costs - baseline) * score.reshape(*shape, 8)).mean(-1)
                baseline = costs.mean(1, keepdims=True)
                mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
                gain -= size * (1 - 0.999**count) ** 0.5 / (1 - 0.9**count) * mean / (square**0.5 + 1e-8)
            if budgets[0] < (count + 1) * 8 * self.steps:
                budgets = [budget for budget in budgets if budget >= (count + 1) * 8 * self.steps]
                scores.append(self.relative_costs(gain.transpose(2, 0, 1)))
        return scores[-1]


class Robust:
    """The trials of the robust figure. The program is compiled once."""

    def __init__(self, task: Experiment) -> None:
        self.task, n, m = task, task.n, task.m
        self.a, self.b, self.radii = cp.Parameter((n, n)), cp.Parameter((n, m)), cp.Parameter(2)
        self.x, self.z = cp.Variable((n, n), symmetric=True), cp.Variable((m, n))
        effort, share = cp.Variable((m, m), symmetric=True), cp.Variable()
        moved, spread = self.a @ self.x + self.b @ self.z, cp.vstack([self.radii[0] * self.x, self.radii[1] * self.z])
        budget, zeros = GAMMA**2 * cp.diag(cp.hstack([share] * n + [1 - share] * m)), np.zeros((n, n + m))
        decay = cp.bmat([[self.x - np.eye(n), moved, zeros], [moved.T, self.x, spread.T], [zeros.T, spread, budget]])
        cost = cp.trace(task.q @ self.x) + cp.trace(task.r @ effort)
        self.program = cp.Problem(cp.Minimize(cost), [decay >> 0, cp.bmat([[effort, self.z], [self.z.T, self.x]]) >> 0])

    def gain(self, fit: Floats, radii: Floats) -> Floats:
        self.a.value, self.b.value, self.radii.value = fit[:, : self.task.n], fit[:, self.task.n :], radii
        try:
            self.program.solve(solver="CLARABEL")
        except cp.SolverError:
            return np.zeros(self.z.shape)
        return np.zeros(self.z.shape) if self.x.value is None else -self.z.value @ la.inv(self.x.value)

    def fits(self, plant: Floats, inputs: Floats, replicas: int, rng: np.random.Generator) -> Floats:
        """[A B] by least squares on each replica of some episodes."""
        (steps, episodes, m), n = inputs.shape, self.task.n
        points = np.zeros((replicas, steps + 1, episodes, n + m))
        points[:, :steps, :, n:] = inputs
        for t in range(steps):
            points[:, t + 1, :, :n] = points[:, t] @ plant.T + rng.standard_normal((replicas, episodes, n))
        before, after = points[:, :-1].reshape(replicas, -1, n + m), points[:, 1:, :, :n].reshape(replicas, -1, n)
        return np.linalg.solve(before.mT @ before, before.mT @ after).mT

    def trial(self, seed: int) -> None:
        task, rng, truth = self.task, np.random.default_rng(seed), np.c_[self.task.a, self.task.b]

        def norms(errors: Floats) -> Floats:
            return np.array([np.linalg.norm(part, 2, axis=(-2, -1)) for part in np.split(errors, [task.n], -1)])

        for samples in task.keys["samples"]:
            inputs = rng.standard_normal((task.steps, samples // task.steps, task.m))
            fit = self.fits(truth, inputs, 1, rng)[0]
            a, b = np.split(fit, [task.n], 1)
            riccati = la.solve_discrete_are(a, b, task.q, task.r)
            nominal = la.solve(task.r + b.T @ riccati @ b, b.T @ riccati @ a)
            radii = np.quantile(norms(self.fits(fit, inputs, REPLICAS, rng) - fit), 0.95, axis=1)
            task.relative_costs(np.array([nominal, self.gain(fit, norms(fit - truth)), self.gain(fit, radii)]))


def against_numpy(folder: Path, seed: int, scale: float) -> None:
    header("Sweeps: seconds", ["Trials", "bellcone", "NumPy", "Ratio", "Two threads", "Medians, ours and NumPy's"])

    def report(name: str, task: Experiment, theirs: float, median: str, **changes: object) -> None:
        (seconds, medians), both = task.ours(folder, 1, **changes), task.ours(folder, 2, **changes)[0]
        figures = [f"{seconds:.3g}", f"{theirs:.3g}", f"{theirs / seconds:.1f}", f"{seconds / both:.2f}x"]
        row([name, *figures, ", ".join([*medians, median])])

    task = Experiment("laplacian-robust")
    peer, seeds = Robust(task), round(200 * scale)
    peer.trial(seed)
    sampled = sum(timed(partial(peer.trial, seed + k), 1)[0] for k in range(SAMPLED_SEEDS))
    report(f"Figure 2, {seeds} seeds", task, sampled * seeds / SAMPLED_SEEDS, "not kept", seeds=seeds)
    for name in ["double-integrator", "laplacian-model-free"]:
        task, seeds = Experiment(name), round(100 * scale)
        for method in ["random-search", "policy-gradient"]:
            keys = task.keys["methods"][method]
            with np.errstate(all="ignore"):
                theirs, costs = timed(partial(task.search, keys["policy_search"], seeds), 1)
            report(f"{name}, {method}", task, theirs, f"{np.median(costs):.2g}", seeds=seeds, methods={method: keys})
