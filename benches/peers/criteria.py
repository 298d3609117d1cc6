"""Total cost, average cost and finite horizons: against Storm, mdpsolver and QuantEcon."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import mdpsolver
import numpy as np
import stormpy
from quantecon.markov import backward_induction
from stormpy import environments

from discounted import TOLERANCE, in_quantecon
from families import FAMILIES, Floats, Mdp, delivery, grid, grid_goal, tandem
from harness import header, row, solve, timed, within

# A peer is stopped at this multiple of bellcone's time.
PATIENCE = 10
# A method that stops on small steps may need a finer precision than the accuracy that it should reach.
PRECISIONS = [1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10]
HORIZON = 100

# From a precision to the seconds taken and the value of each state.
Method = Callable[[float], tuple[float, Floats]]


def write_drn(mdp: Mdp, goal: int, path: Path) -> Path:
    matrix, states = mdp.transitions, mdp.transitions.shape[1]
    outcomes = [f"\t\t{j} : {p!r}\n" for j, p in zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True)]
    with path.open("w") as out:
        out.write(f"@type: MDP\n@parameters\n\n@reward_models\ncost\n@nr_states\n{states}\n")
        out.write(f"@nr_choices\n{len(mdp.cost)}\n@model\n")
        for state, (first, end) in enumerate(pairwise(np.searchsorted(mdp.state, np.arange(states + 1)))):
            out.write(f"state {state} [0]{' init' * (state == states - 1)}{' goal' * (state == goal)}\n")
            for pair in range(first, end):
                out.write(f"\taction {pair - first} [{mdp.cost[pair]}]\n")
                out.writelines(outcomes[matrix.indptr[pair] : matrix.indptr[pair + 1]])
    return path


def storm_methods(drn: Path, formula: str, settings: list[tuple[str, str]]) -> Iterator[tuple[str, Method]]:
    model, query = stormpy.build_model_from_drn(drn), stormpy.parse_property(formula)

    def run(method: str, equations: str, precision: float) -> tuple[float, Floats]:
        environment = environments.Environment()
        solver = environment.solver()
        solver.min_max().method = getattr(environments.MinMaxMethod, method)
        solver.min_max().precision = solver.native().precision = stormpy.Rational(precision)
        solver.set_linear_equation_solver_type(getattr(environments.EquationSolverType, equations))
        seconds, result = timed(lambda: stormpy.model_checking(model, query, environment=environment), repeats=1)
        return seconds, np.array([result.get_value(state) for state in range(model.nr_states)])

    for method, equations in settings:
        solved_by = f" with {equations.lower()}" * (method == "POLICY_ITERATION")
        yield f"Storm, {method.lower().replace('_', ' ')}{solved_by}", partial(run, method, equations)


def mdpsolver_methods(mdp: Mdp) -> Iterator[tuple[str, Method]]:
    """It returns no gain, so that is read from its relative values, outside the timing."""
    matrix, first = mdp.transitions, np.searchsorted(mdp.state, np.arange(mdp.transitions.shape[1] + 1))

    def by_state(by_pair: list[Any]) -> list[Any]:
        return [by_pair[start:end] for start, end in pairwise(first)]

    model = mdpsolver.model()
    model.mdp(
        rewards=by_state((-mdp.cost).tolist()),
        tranMatProbs=by_state([part.tolist() for part in np.split(matrix.data, matrix.indptr[1:-1])]),
        tranMatColumns=by_state([part.tolist() for part in np.split(matrix.indices, matrix.indptr[1:-1])]),
    )

    def run(algorithm: str, sweeps: int, precision: float) -> tuple[float, Floats]:
        model.solve(algorithm, precision, criterion="average", parIterLim=sweeps, parallel=False, makeFinalCheck=False)
        bias = -np.array(model.getValueVector())
        residual = np.minimum.reduceat(mdp.cost + matrix @ bias, first[:-1]) - bias
        return model.getRuntime() / 1e3, np.full(len(bias), (residual.min() + residual.max()) / 2)

    for algorithm, sweeps in [("mpi", 5), ("mpi", 20), ("mpi", 100), ("vi", 1), ("pi", 1)]:
        yield f"mdpsolver, {algorithm}{f' {sweeps}' * (algorithm == 'mpi')}", partial(run, algorithm, sweeps)


def race(name: str, problem: Path, methods: list[tuple[str, Method]]) -> None:
    """Prints the row of the fastest method and precision that reach the tolerance."""
    result = solve(problem)
    ours, exact = result["seconds"]["solve"], np.array(solve(problem, "--tolerance=1e-8", repeats=1)["value"])
    best, winner = PATIENCE * ours, ""
    for label, method in methods:
        for precision in PRECISIONS:
            if (answer := within(best + 0.5, partial(method, precision))) is None:
                break
            if np.abs(answer[1] - exact).max() <= TOLERANCE * np.abs(exact).max():
                again = within(best + 0.5, partial(method, precision)) or answer
                best, winner = min((best, winner), (min(answer[0], again[0]), f"{label}, {precision:g}"))
                break
    over = "" if winner else "over "
    row([name, f"{over}{1e3 * best:.0f}", winner, f"{1e3 * ours:.0f}", f"{over}{best / ours:.1f}"])


def total_cost(folder: Path, seed: int, scale: float) -> None:
    header("Total cost to a goal", ["Family", "Peer ms", "Method", "bellcone ms", "Ratio"])
    states = round(scale * 100_000)
    iterations = ["VALUE_ITERATION", "TOPOLOGICAL", "OPTIMISTIC_VALUE_ITERATION", "SOUND_VALUE_ITERATION"]
    settings = [(method, "TOPOLOGICAL") for method in iterations]
    settings += [("POLICY_ITERATION", equations) for equations in ["GMMXX", "EIGEN", "NATIVE"]]
    for name, mdp, goal in [("grid", grid(states, seed), grid_goal(states)), ("tandem", tandem(states, seed), 0)]:
        drn = write_drn(mdp, goal, folder / "model.drn")
        problem = folder / "model.toml"
        problem.write_text('[mdp]\ntransitions = "model.drn"\ngoal = "goal"\nsense = "minimize"\n')
        race(name, problem, list(storm_methods(drn, 'Rmin=? [F "goal"]', settings)))


def average_cost(folder: Path, seed: int, scale: float) -> None:
    header("Average cost", ["Family", "Peer ms", "Method", "bellcone ms", "Ratio"])
    for name, (generate, states) in {**FAMILIES, "delivery": (delivery, 100_000)}.items():
        mdp = generate(round(scale * states), seed)
        drn = write_drn(mdp, 0, folder / "model.drn")
        methods = [*mdpsolver_methods(mdp), *storm_methods(drn, "Rmin=? [LRA]", [("TOPOLOGICAL", "TOPOLOGICAL")])]
        race(name, mdp.write(folder, 'criterion = "average"'), methods)


def finite_horizon(folder: Path, seed: int, scale: float) -> None:
    warnings.filterwarnings("ignore", "infinite horizon solution methods")
    header(f"{HORIZON} stages", ["Family", "QuantEcon ms", "bellcone ms", "Ratio"])
    for name, (generate, states) in FAMILIES.items():
        mdp = generate(round(scale * states), seed)
        theirs, (value, _) = timed(partial(backward_induction, in_quantecon(mdp, 1.0), HORIZON))
        result = solve(mdp.write(folder, f"horizon = {HORIZON}"))
        assert np.abs(result["value"] + value[0]).max() <= TOLERANCE * np.abs(value[0]).max()
        ours = result["seconds"]["solve"]
        row([name, f"{1e3 * theirs:.0f}", f"{1e3 * ours:.0f}", f"{theirs / ours:.1f}"])
