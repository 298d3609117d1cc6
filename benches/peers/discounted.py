"""Discounted MDPs: against QuantEcon's DiscreteDP, and at a million states."""

from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import scipy.sparse as sp
from quantecon.markov import DiscreteDP

from families import FAMILIES, Floats, Mdp, garnet
from harness import header, peak_bytes, row, solve, timed

TOLERANCE = 1e-6
SWEEPS = [4, 8, 15, 25, 40, 80, 160]
# Exact policy iteration factors the policy's matrix, which takes minutes on the other families.
FACTORABLE = {"inventory", "forest"}


def in_quantecon(mdp: Mdp, discount: float) -> Any:
    action = np.arange(len(mdp.state)) - np.searchsorted(mdp.state, mdp.state)
    return DiscreteDP(-mdp.cost, sp.csr_matrix(mdp.transitions), discount, mdp.state, action)


def best_quantecon(mdp: Mdp, discount: float, exact: Floats, factorable: bool) -> tuple[float, str]:
    """The time and name of the fastest setting that reaches the tolerance."""
    peer = in_quantecon(mdp, discount)
    allowed = TOLERANCE * np.abs(exact).max()
    # Its values are within half its epsilon.
    runs = {f"k = {k}": partial(peer.solve, "mpi", epsilon=2 * allowed, max_iter=10**6, k=k) for k in SWEEPS}
    if factorable:
        runs["exact"] = partial(peer.solve, "pi")
    peer.solve("mpi", max_iter=1)  # Compiles its kernels.
    trials = {name: timed(run, repeats=1) for name, run in runs.items()}
    accurate = [name for name, (_, result) in trials.items() if np.abs(result.v + exact).max() <= allowed]
    fastest = sorted(accurate, key=lambda name: trials[name][0])[:2]
    return min((min(trials[name][0], timed(runs[name], repeats=2)[0]), name) for name in fastest)


def against_quantecon(folder: Path, seed: int, scale: float) -> None:
    for order in ["as generated", "shuffled"]:
        header(f"Discounted MDPs, states {order}", ["Family", "γ", "QuantEcon ms", "Setting", "bellcone ms", "Ratio"])
        ratios = []
        for name, (generate, states) in FAMILIES.items():
            mdp = generate(round(scale * states), seed)
            mdp = mdp.shuffled() if order == "shuffled" else mdp
            for discount in [0.95, 0.999]:
                problem = mdp.write(folder, f"discount = {discount}")
                exact = np.array(solve(problem, "--tolerance=1e-9")["value"])
                theirs, setting = best_quantecon(mdp, discount, exact, name in FACTORABLE)
                result = solve(problem)
                assert np.abs(result["value"] - exact).max() <= TOLERANCE * np.abs(exact).max()
                ours = result["seconds"]["solve"]
                ratios.append(theirs / ours)
                row([name, discount, f"{1e3 * theirs:.0f}", setting, f"{1e3 * ours:.0f}", f"{ratios[-1]:.1f}"])
        row(["geometric mean", "", "", "", "", f"{geometric_mean(ratios):.1f}"])


def million_states(folder: Path, seed: int, scale: float) -> None:
    mdp = garnet(round(scale * 1_000_000), seed)
    problem = mdp.write(folder, "discount = 0.999")
    matrix = sum(part.nbytes for part in [mdp.transitions.data, mdp.transitions.indices, mdp.transitions.indptr])
    one, two = (solve(problem, threads=threads)["seconds"] for threads in [1, 2])
    peak = peak_bytes(problem)
    header(f"Garnet with {mdp.transitions.shape[1]:,} states", ["Measure", "Value"])
    row(["Reading, one thread", f"{one['read']:.2f} s"])
    row(["Solving, one thread", f"{one['solve']:.2f} s"])
    row(["Solving, two threads", f"{two['solve']:.2f} s ({one['solve'] / two['solve']:.2f}×)"])
    row(["Peak memory", f"{peak / 1e6:.0f} MB ({peak / matrix:.2f}× the matrix)"])
