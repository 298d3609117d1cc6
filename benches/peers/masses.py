"""Oscillating masses in closed loop, and their QPs in the forms that the peers take."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp

from families import Floats

STEPS = 100


@dataclass
class Masses:
    """Unit masses and springs between two walls, with a force on every other mass. Q = I and R = I."""

    states: int
    horizon: int
    force: float = 0.5
    reach: float | None = None
    penalty: float | None = None
    # The measured states, which every solver replays, and the right first inputs.
    measured: list[Floats] = field(default_factory=list)
    answers: list[Floats] = field(default_factory=list)

    def __post_init__(self) -> None:
        n, half = self.states, self.states // 2
        pushed = half + np.arange(0, half, 2)
        self.inputs = m = len(pushed)
        springs = np.eye(half, k=1) + np.eye(half, k=-1) - 2 * np.eye(half)
        flow = np.zeros((n + m, n + m))
        flow[:half, half:n], flow[half:n, :half], flow[pushed, n + np.arange(m)] = np.eye(half), springs, 1
        held = la.expm(0.5 * flow)
        self.a, self.b = held[:n, :n].copy(), held[:n, n:].copy()
        self.p = la.solve_discrete_are(self.a, self.b, np.eye(n), np.eye(m))
        self.state_max = np.full(n, self.reach or 2.0)
        if self.reach is None:
            self.state_max[pushed] = 0.4
        # Under soft limits, the reference is where steady forces hold the masses, at most at 1.5.
        rest = la.solve(np.eye(n) - self.a, self.b.sum(axis=1))
        pull = 0.0 if self.penalty is None else min(0.2, 1.5 / rest.max())
        self.target = pull * np.r_[np.ones(m), rest]
        self.limit = np.r_[np.full(m, self.force), self.state_max]

    def limits(self) -> tuple[Floats, Floats]:
        """Those of (u₀, x₁, u₁, …), measured from the reference."""
        return np.tile(-self.limit - self.target, self.horizon), np.tile(self.limit - self.target, self.horizon)

    def start(self, state: Floats) -> Floats:
        return np.asarray(state - self.target[self.inputs :])

    def sparse(self, width: int) -> tuple[sp.csc_matrix, sp.csc_matrix]:
        """The Hessian and the dynamics, in stages (u, x) that are filled up to this width."""
        n, m, stages = self.states, self.inputs, self.horizon
        rest = width - n - m
        weights = [la.block_diag(np.eye(m), q, np.zeros((rest, rest))) for q in (np.eye(n), self.p)]
        hessian = sp.block_diag([sp.csc_matrix(weights[t == stages - 1]) for t in range(stages)], format="csc")
        own = sp.csc_matrix(np.c_[-self.b, np.eye(n), np.zeros((n, rest))])
        before = sp.csc_matrix(np.c_[np.zeros((n, m)), -self.a, np.zeros((n, rest))])
        dynamics = sp.kron(sp.eye(stages), own, "csc") + sp.kron(sp.eye(stages, k=-1), before, "csc")
        dynamics.eliminate_zeros()
        return hessian, dynamics

    def prestabilised(self) -> tuple[Floats, Floats]:
        """(u₀, x₁, u₁, …) = Tx + Mz, where the cost is ‖z‖²."""
        n, m = self.states, self.inputs
        curvature = np.eye(m) + self.b.T @ self.p @ self.b
        gain, root = la.solve(curvature, self.b.T @ self.p @ self.a), la.inv(la.cholesky(curvature))
        state, rows = np.eye(n, n + m * self.horizon), []
        for t in range(self.horizon):
            force = -gain @ state
            force[:, n + t * m : n + (t + 1) * m] += root
            state = self.a @ state + self.b @ force
            rows += [force, state]
        both = np.vstack(rows)
        return both[:, :n].copy(), both[:, n:].copy()

    def write(self, folder: Path) -> tuple[Path, Path]:
        """The problem file, and a file of the measured states."""
        keys = {
            **{"A": self.a, "B": self.b, "Q": 1, "R": 1, "horizon": self.horizon, "initial_state": 0},
            **{"state_min": -self.state_max, "state_max": self.state_max},
            **{"input_min": -self.force, "input_max": self.force},
        }
        if self.penalty is not None:
            keys |= {"soft_penalty": self.penalty, "reference": self.target[self.inputs :]}
        files = folder / "masses.json", folder / "states.json"
        for file, content in zip(files, [{"mpc": keys}, self.measured], strict=True):
            file.write_text(json.dumps(content, default=np.ndarray.tolist))
        return files
