"""Discounted MDPs with limits: against Clarabel and HiGHS on the occupancy LP."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import clarabel
import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog

from families import FAMILIES, Floats, Mdp
from harness import header, row, solve, timed, within

DISCOUNT = 0.95
# A peer is stopped at this multiple of bellcone's time.
PATIENCE = 20


def flow(mdp: Mdp) -> sp.csc_array:
    """(E − γP)'."""
    pairs = np.arange(len(mdp.state))
    own = sp.csr_array((np.ones(len(pairs)), (pairs, mdp.state)), mdp.transitions.shape)
    return sp.csc_array((own - DISCOUNT * mdp.transitions).T)


def by_clarabel(mdp: Mdp, start: Floats, further: Floats, caps: Floats) -> tuple[float, float]:
    pairs = len(mdp.cost)
    a = sp.csc_matrix(sp.vstack([flow(mdp), sp.csr_array(further), -sp.eye_array(pairs)]))
    b = np.concatenate([start, caps, np.zeros(pairs)])
    cones = [clarabel.ZeroConeT(len(start)), clarabel.NonnegativeConeT(len(caps) + pairs)]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-7
    zero = sp.csc_matrix((pairs, pairs))
    seconds, result = timed(lambda: clarabel.DefaultSolver(zero, mdp.cost, a, b, cones, settings).solve(), repeats=1)
    return seconds, result.obj_val


def by_highs(method: str, mdp: Mdp, start: Floats, further: Floats, caps: Floats) -> tuple[float, float]:
    seconds, result = timed(partial(linprog, mdp.cost, further, caps, flow(mdp), start, method=method), repeats=1)
    return seconds, result.fun


def binding_problem(mdp: Mdp, count: int, seed: int, folder: Path) -> tuple[Path, Floats, Floats]:
    """Random further costs, each capped at nine tenths of what a policy that ignores them pays."""
    further = np.random.default_rng([seed, 1]).random((count, len(mdp.cost)))
    caps = np.full(count, 0.45 / (1 - DISCOUNT))
    start = ", ".join(f"{state} = 1" for state in range(mdp.transitions.shape[1]))
    limits = ", ".join(f"d{k} = {cap}" for k, cap in enumerate(caps))
    keys = f"discount = {DISCOUNT}\nstart = {{ {start} }}\nlimits = {{ {limits} }}"
    return mdp.write(folder, keys, {f"d{k}": costs for k, costs in enumerate(further)}), further, caps


def against_lp_solvers(folder: Path, seed: int, scale: float) -> None:
    header("Limits", ["Family", "Limits", "Peer ms", "Peer", "bellcone ms", "Ratio", "Ten times the states, ms"])
    peers: dict[str, Callable[..., tuple[float, float]]] = {
        "Clarabel": by_clarabel,
        **{name: partial(by_highs, name) for name in ["highs-ds", "highs-ipm"]},
    }
    for name in ["garnet", "grid", "tandem"]:
        for count in [1, 3]:
            mdp, large = (FAMILIES[name][0](round(scale * states), seed) for states in [10_000, 100_000])
            problem, further, caps = binding_problem(mdp, count, seed, folder)
            result = solve(problem)
            ours, states = result["seconds"]["solve"], mdp.transitions.shape[1]
            best, winner = PATIENCE * ours, ""
            for peer, run in peers.items():
                # A weight of 1 on each state suits the peers' absolute tolerances.
                answer = within(best + 0.5, partial(run, mdp, np.ones(states), further, states * caps))
                if answer and abs(answer[1] / states / result["objective"] - 1) <= 1e-5:
                    best, winner = min((best, winner), (answer[0], peer))
            longer = solve(binding_problem(large, count, seed, folder)[0], repeats=1)["seconds"]["solve"]
            over = "" if winner else "over "
            times = [f"{over}{1e3 * best:.0f}", winner, f"{1e3 * ours:.0f}", f"{over}{best / ours:.1f}"]
            row([name, count, *times, f"{1e3 * longer:.0f}"])
