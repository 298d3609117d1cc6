"""What users call: the Python package, the readers, and the command's start."""

import json
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cvxpy as cp
import highspy
import numpy as np
import pandas as pd
import scipy.sparse as sp

import bellcone
from bellcone.cvxpy import Bellcone
from discounted import FACTORABLE, best_quantecon
from families import FAMILIES, garnet
from harness import BINARY, ROOT, cargo_bench, header, row, solve, timed
from masses import Masses
from predictive import record
from regulators import laplacian, random_plant, slicot_routines
from tall import Tall, best_peer


def compare(job: str, peer: str, theirs: float, ours: float) -> None:
    row([job, peer, f"{1e3 * theirs:.3g}", f"{1e3 * ours:.3g}", f"{theirs / ours:.1f}"])


def inequality(name: str, states: int, seed: int) -> cp.Problem:
    plant, p, gain = random_plant(states, 3, seed), cp.Variable((states, states), symmetric=True), cp.Variable()
    a, b, eye = 0.9 / 1.05 * plant.a, plant.b, np.eye(states)
    if name == "bounded real":
        blocks = [[a.T @ p @ a - p + eye, a.T @ p @ b], [b.T @ p @ a, b.T @ p @ b - gain * np.eye(3)]]
        return cp.Problem(cp.Minimize(gain), [cp.bmat(blocks) << 0, p >> 0])
    decay = p - a.T @ p @ a if "continuous" not in name else (eye - a).T @ p + p @ (eye - a)
    return cp.Problem(cp.Minimize(cp.trace(p)), [decay >> eye] + [p >> 0] * ("without" not in name))


def through_cvxpy(build: Callable[[], cp.Problem], solver: object, **options: int) -> float:
    return float(build().solve(solver, **options))


def from_python(folder: Path, seed: int, scale: float) -> None:
    header("From Python: whole calls, on one thread", ["Job", "Peer", "Its ms", "bellcone ms", "Ratio"])
    for n in [round(scale * states) for states in (10, 50, 200)]:
        for name, plant in [("Laplacian", laplacian(n)), ("random", random_plant(n, n // 2, seed))]:
            ours = timed(partial(bellcone.dlqr, plant.a, plant.b, plant.q, plant.r, threads=1), 2000 // n)[0]
            theirs = min(timed(routine, 2000 // n)[0] for routine in slicot_routines(plant).values())
            compare(f"`dlqr`, {name}, {n} states", "SLICOT", theirs, ours)
    for name, (generate, states) in FAMILIES.items():
        mdp = generate(round(scale * states), seed)
        action = np.arange(len(mdp.state)) - np.searchsorted(mdp.state, mdp.state)
        process = bellcone.Mdp.from_arrays(-mdp.cost, mdp.transitions, mdp.state, action)
        theirs = best_quantecon(mdp, 0.95, -process.solve(0.95, tolerance=1e-9).value, name in FACTORABLE)[0]
        compare(f"`Mdp.solve`, {name}", "QuantEcon", theirs, timed(partial(process.solve, 0.95, threads=1))[0])
    for rows, variables, per_row in [(10_000, 100, 100), (100_000, 100, 100), (10_000, 1024, 8)]:
        tall = Tall.random(round(scale * rows), variables, per_row, True, seed)
        ours, x = timed(
            partial(bellcone.solve_qp, tall.curvature * sp.eye_array(variables), tall.q, tall.g, tall.h, threads=1)
        )
        assert x is not None
        theirs, peer = best_peer(tall, float(tall.curvature * x @ x / 2 + tall.q @ x))
        compare(f"`solve_qp`, {rows:,} rows of {per_row}", peer, theirs, ours)

    for name in ["Lyapunov, discrete", "the same without P ⪰ 0", "Lyapunov, continuous", "bounded real"]:
        build = partial(inequality, name, round(scale * 30), seed)
        ours, found = timed(partial(through_cvxpy, build, Bellcone(), threads=1))
        theirs, known = timed(partial(through_cvxpy, build, "CLARABEL", max_threads=1))
        assert abs(found - known) <= 2e-6 * known
        compare(f"Through CVXPY: {name}", "Clarabel", theirs, ours)
    mpc_calls(folder, seed)


def mpc_calls(folder: Path, seed: int) -> None:
    header("MPC steps: median microseconds", ["States, horizon", "Rust", "Python"])
    for plant in [Masses(4, 10), Masses(12, 30), Masses(60, 30)]:
        record(plant, seed)
        files, runs = plant.write(folder), []
        for _ in range(5):
            step, clock = bellcone.Mpc(**json.loads(files[0].read_text())["mpc"]).step, [time.perf_counter()]
            for state in plant.measured:
                step(state)
                clock.append(time.perf_counter())
            runs.append(np.diff(clock))
        medians = [np.array(json.loads(cargo_bench("steps", *files, "5")))[:, 0], np.min(runs, axis=0)]
        row([f"{plant.states}, {plant.horizon}", *(f"{1e6 * np.median(times):.2f}" for times in medians)])


def readers(folder: Path, seed: int, scale: float) -> None:
    header("Reading: ours ends with a validated problem", ["File", "Peer", "Its ms", "bellcone ms", "Ratio"])

    def report(name: str, peer: str, read: Callable[[], object], problem: Path) -> None:
        def ours() -> float:
            # The time limit is spent by the time that the solve begins.
            return float(bellcone.solve(problem, threads=1, time_limit=0).seconds["read"])

        compare(name, peer, timed(read)[0], min(ours() for _ in range(3)))

    pd.set_option("mode.max_threads", 1)

    def with_pandas(name: str, table: pd.DataFrame, problem: str) -> None:
        table.to_csv(folder / "table.csv", index=False)
        (folder / "problem.toml").write_text(problem)
        report(
            f"{name}, {len(table):,} rows",
            "pandas",
            partial(pd.read_csv, folder / "table.csv"),
            folder / "problem.toml",
        )

    mdp, rng = garnet(round(scale * 50_000), seed), np.random.default_rng(seed)
    outcomes = sp.coo_array(mdp.transitions)
    action = np.arange(len(mdp.state)) - np.searchsorted(mdp.state, mdp.state)
    columns = {"state": mdp.state[outcomes.row], "action": action[outcomes.row], "next_state": outcomes.col}
    table = pd.DataFrame(columns | {"probability": outcomes.data, "cost": mdp.cost[outcomes.row]})
    with_pandas("Transitions", table, '[mdp]\ntransitions = "table.csv"\ndiscount = 0.9')
    rows = round(scale * 500_000)
    log = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["x0", "x1", "next_x0", "next_x1", "cost"]).assign(
        action=rng.integers(3, size=rows)
    )
    with_pandas("A log", log, '[q_learning]\ndata = "table.csv"\ndiscount = 0.9\nbasis.hats.points = 2')
    with_pandas(
        "A matrix",
        pd.DataFrame(rng.normal(size=(rows // 10, 50))).add_prefix("c"),
        '[program]\ndata.M = "table.csv"\nvariables.x = "scalar"\nminimize = "x"',
    )

    grid = FAMILIES["grid"][0](round(scale * 50_000), seed)

    def highs() -> object:
        solver = highspy.Highs()
        solver.silent()
        return solver.readModel(str(folder / "lp.mps"))

    subprocess.run(
        [BINARY, "export", grid.write(folder, "discount = 0.9"), "--output", folder / "lp.mps"],
        check=True,
        capture_output=True,
    )
    report(f"MPS, {len(grid.state):,} rows", "HiGHS", highs, folder / "lp.mps")


def start_up(folder: Path, seed: int, scale: float) -> None:
    header("Whole commands: milliseconds", ["Command", "Plain", "Of which the solve", "With `--output` and `--plot`"])

    def milliseconds(*words: str | Path) -> str:
        return f"{1e3 * timed(partial(subprocess.run, words, capture_output=True), 20)[0]:.2f}"

    row(["`true`", milliseconds("true"), "", ""])
    for name in ["machine-repair", "soft-tracking", "cart-pole-search", "mountain-car"]:
        problem = ROOT / "problems" / f"{name}.toml"
        plain: list[str | Path] = [BINARY, "solve", problem]
        whole = milliseconds(*plain, "--output", folder / "out.json", "--plot", folder / "out.svg")
        row([name, milliseconds(*plain), f"{1e3 * solve(problem)['seconds']['solve']:.2f}", whole])
