"""Building Manne's LP, against CVXPY."""

from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from families import Mdp, garnet
from harness import REPEATS, cargo_bench, header, row, timed

BACKENDS = ["CPP", "SCIPY", "COO"]


def build(mdp: Mdp, backend: str) -> object:
    pairs, states = mdp.transitions.shape
    own_state = sp.csr_array((np.ones(pairs), mdp.state, np.arange(pairs + 1)), (pairs, states))
    value = cp.Variable(states)
    # One product is the form that CVXPY compiles fastest.
    bellman = (own_state - 0.95 * mdp.transitions) @ value <= mdp.cost
    problem = cp.Problem(cp.Maximize(np.full(states, 1 / states) @ value), [bellman])
    return problem.get_problem_data(cp.CLARABEL, canon_backend=backend)


def against_cvxpy(folder: Path, seed: int, scale: float) -> None:
    header("Building Manne's LP", ["Rows", "CVXPY ms", "Backend", "bellcone ms", "ns per nonzero", "Ratio"])
    for rows in [10_000, 100_000, 1_000_000]:
        mdp = garnet(round(scale * rows / 8), seed)
        mdp.write(folder, "discount = 0.95")
        theirs, backend = min((timed(partial(build, mdp, backend))[0], backend) for backend in BACKENDS)
        ours = min(float(cargo_bench("build_lp", folder / "model.npz")) for _ in range(REPEATS))
        each = 1e9 * ours / (mdp.transitions.nnz + len(mdp.cost))
        row(
            [
                f"{len(mdp.cost):,}",
                f"{1e3 * theirs:.0f}",
                backend,
                f"{1e3 * ours:.1f}",
                f"{each:.0f}",
                f"{theirs / ours:.1f}",
            ]
        )
