"""`auto` against the faster of the two interior points."""

import json
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from families import garnet, grid
from harness import BINARY, header, row, solve
from semidefinite import INEQUALITIES, control_lmi
from tall import Tall


def named_seconds(program: Path, solver: str, limit: float) -> float:
    """Infinite unless it gives a checked optimum within the limit."""
    options = ["--json", "--threads=1", f"--solver={solver}", f"--time-limit={limit}"]
    best = float("inf")
    for _ in range(3):
        run = subprocess.run([BINARY, "solve", program, *options], capture_output=True)
        if run.returncode != 0:
            break
        best = min(best, json.loads(run.stdout)["seconds"]["solve"])
    return best


def against_named(title: str, programs: Iterable[tuple[str, Path]]) -> None:
    header(title, ["Program", "clarabel ms", "schur ms", "auto ms", "Its choice", "Over the faster"])
    for name, program in programs:
        try:
            result = solve(program)
        except subprocess.CalledProcessError:
            continue
        ours = result["seconds"]["solve"]
        times = [
            named_seconds(program, solver, 0.1 + 2 * (ours + result["seconds"]["read"]))
            for solver in ["clarabel", "schur"]
        ]
        row(
            [
                name,
                *(f"{1e3 * time:.2f}".replace("inf", "slower") for time in [*times, ours]),
                result["solver"],
                f"{ours / min(times):.2f}",
            ]
        )


def generated(folder: Path, seed: int, scale: float) -> Iterator[tuple[str, Path]]:
    for name in INEQUALITIES:
        for states in [3, 6, 10, 20]:
            yield f"{name}, {states}", control_lmi(folder, name, states, seed)
    for variables, per_row in [(10, 10), (100, 100), (1024, 8), (1024, -8)]:
        for rows in [round(scale * 5 * variables), round(scale * 10_000)]:
            yield (
                f"{rows:,} rows, {per_row} of {variables}",
                Tall.random(rows, variables, per_row, True, seed).write(folder),
            )
    for family in [garnet, grid]:
        for states in [round(scale * 100), round(scale * 1000)]:
            problem = family(states, seed).write(folder, "discount = 0.95")
            subprocess.run([BINARY, "export", problem, "--output", folder / "manne.mps"], check=True)
            yield f"Manne's LP, {family.__name__}, {states}", folder / "manne.mps"


def on_generated(folder: Path, seed: int, scale: float) -> None:
    against_named("The choice of solver", generated(folder, seed, scale))
