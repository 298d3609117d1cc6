"""Tall LPs and QPs, against the best of PIQP, DAQP, HiGHS and Clarabel."""

import multiprocessing
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import clarabel
import daqp
import numpy as np
import piqp
import scipy.sparse as sp
from scipy.optimize import linprog

from families import Floats
from harness import header, peak_bytes, row, solve

# A peer is stopped once it has taken this long, or longer than the best before it.
PATIENCE = 60.0


@dataclass
class Tall:
    """Minimise curvature/2 · |x|² + q'x subject to Gx <= h."""

    g: Any
    h: Floats
    q: Floats
    curvature: float

    @classmethod
    def random(cls, rows: int, variables: int, per_row: int, is_quadratic: bool, seed: int) -> "Tall":
        """A sparse row touches neighbours on a grid, as local bases do, or with `per_row` < 0 any variables."""
        rng = np.random.default_rng(seed)
        if per_row == variables:
            g = rng.normal(size=(rows, variables))
        else:
            side, shape = round(variables**0.5), (rows, abs(per_row))
            nearby = (
                rng.integers(variables, size=(rows, 1))
                + rng.integers(4, size=shape)
                + side * rng.integers(3, size=shape)
            )
            columns = nearby % variables if per_row > 0 else rng.integers(variables, size=shape)
            g = sp.csr_array((rng.normal(size=columns.size), columns.ravel(), abs(per_row) * np.arange(rows + 1)))
            g.sum_duplicates()
        return cls(
            g,
            g @ rng.normal(size=variables) + rng.uniform(0.5, 1.5, rows),
            rng.normal(size=variables),
            0.1 * is_quadratic,
        )

    def write(self, folder: Path) -> Path:
        matrix = "g.npz" if sp.issparse(self.g) else "g.npy"
        if sp.issparse(self.g):
            sp.save_npz(folder / matrix, self.g, compressed=False)
        else:
            np.save(folder / matrix, self.g)
        np.save(folder / "h.npy", self.h)
        np.save(folder / "q.npy", self.q)
        problem = folder / "tall.toml"
        problem.write_text(
            f'[program]\nminimize = "dot(q, x) + {self.curvature / 2} * sum_squares(x)"\n'
            f'data = {{ G = "{matrix}", h = "h.npy", q = "q.npy" }}\n'
            f'variables.x = "vector({len(self.q)})"\nconstraints.rows = "G * x <= h"\n'
        )
        return problem

    def peers(self) -> dict[str, Callable[[], Floats]]:
        """Each solves from data that are already in its own form."""
        g, h, q, rows = self.g, self.h, self.q, len(self.h)
        by_columns, p = sp.csc_matrix(g), sp.csc_matrix(self.curvature * np.eye(len(q)))
        by_rows = g.toarray() if sp.issparse(g) else g

        def with_piqp(solver: Any, p: Any, g: Any) -> Floats:
            if sp.issparse(g):
                solver.settings.kkt_solver = piqp.KKTSolver.sparse_ldlt_ineq_cond
            solver.setup(p, q, G=g, h_u=h)
            solver.solve()
            return np.array(solver.result.x)

        def with_clarabel() -> Floats:
            settings = clarabel.DefaultSettings()
            settings.verbose, settings.max_threads = False, 1
            return np.array(
                clarabel.DefaultSolver(p, q, by_columns, h, [clarabel.NonnegativeConeT(rows)], settings).solve().x
            )

        dense_piqp = partial(with_piqp, piqp.DenseSolver(), p.toarray(order="F"), np.asfortranarray(by_rows))
        peers: dict[str, Callable[[], Floats]] = {
            "PIQP": partial(with_piqp, piqp.SparseSolver(), p, by_columns) if sp.issparse(g) else dense_piqp,
            "DAQP": lambda: daqp.solve(
                p.toarray(), q, by_rows, h, eps_prox=0 if self.curvature else 1e-3, iter_limit=10**6
            )[0],
            "Clarabel": with_clarabel,
        }
        for method in [] if self.curvature else ["highs-ds", "highs-ipm"]:
            peers[f"HiGHS {method[6:]}"] = partial(
                lambda how: linprog(q, by_columns, h, bounds=(None, None), method=how).x, method
            )
        return peers


def best_peer(program: Tall, optimum: float) -> tuple[float, str]:
    context = multiprocessing.get_context("fork")

    def attempt(run: Callable[[], Floats], seconds: Any) -> None:
        start = time.perf_counter()
        x = run()
        elapsed = time.perf_counter() - start
        error = abs(program.q @ x + program.curvature / 2 * x @ x - optimum) / max(1, abs(optimum))
        if max(error, (program.g @ x - program.h).max()) <= 1e-5:
            seconds.value = elapsed

    best = (PATIENCE, "none")
    for name, run in program.peers().items():
        seconds = context.Value("d", np.inf)
        child = context.Process(target=attempt, args=(run, seconds))
        child.start()
        child.join(1.2 * best[0] + 0.1)
        child.kill()
        best = min(best, (seconds.value, name))
    return best


def against_peers(folder: Path, seed: int, scale: float) -> None:
    header("Tall programs", ["Rows", "Entries", "Type", "Best peer", "Its ms", "bellcone ms", "Solver", "Ratio"])
    for name, variables, per_row in [
        ("100 dense", 100, 100),
        ("8 of 1,024, near", 1024, 8),
        ("8 of 1,024, anywhere", 1024, -8),
    ]:
        for rows in [round(scale * 10_000), round(scale * 100_000)]:
            for kind in ["LP", "QP"]:
                program = Tall.random(rows, variables, per_row, kind == "QP", seed)
                result = solve(program.write(folder))
                ours, (theirs, peer) = result["seconds"]["solve"], best_peer(program, result["objective"])
                row(
                    [
                        f"{rows:,}",
                        name,
                        kind,
                        peer,
                        f"{1e3 * theirs:.0f}",
                        f"{1e3 * ours:.0f}",
                        result["solver"],
                        f"{theirs / ours:.1f}",
                    ]
                )


def million_rows(folder: Path, seed: int, scale: float) -> None:
    program = Tall.random(round(scale * 1_000_000), 100, 100, False, seed)
    problem = program.write(folder)
    peak = peak_bytes(problem)
    header(f"A dense LP of {len(program.h):,} rows and 100 variables", ["Measure", "Value"])
    row(["Solving, one thread", f"{solve(problem)['seconds']['solve']:.2f} s"])
    row(["Peak memory", f"{peak / 1e6:.0f} MB ({peak / program.g.nbytes:.2f}× the matrix)"])
