"""Semidefinite programs, against the faster of CSDP and SDPA. Each side is timed as a whole process on one file."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from harness import BINARY, header, row, solve, timed

STATES = [10, 20, 40, 60]
INPUTS = 3
# Each is an objective and an inequality in A, B, C, P and g.
INEQUALITIES = {
    "Lyapunov, discrete": ("trace(P)", "P - A' * P * A >> eye(n)"),
    "Lyapunov, continuous": ("trace(P)", "A' * P + P * A << -eye(n)"),
    "bounded real, discrete": ("g", "[A' * P * A - P + C' * C, A' * P * B; B' * P * A, B' * P * B - g * eye(m)] << 0"),
    "bounded real, continuous": ("g", "[A' * P + P * A + C' * C, P * B; B' * P, -g * eye(m)] << 0"),
}
PEERS = {"SDPA": ("sdpa", r"objValPrimal = (\S+)"), "CSDP": ("csdp", r"Dual objective value: (\S+)")}
# A peer that needs this many times bellcone's time, and over a second, is stopped and counted at that.
PATIENCE = 5


def control_lmi(folder: Path, name: str, states: int, seed: int) -> Path:
    """Writes the inequality for a random stable plant as an SDPA file."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=(states, states)) / states**0.5
    poles = np.linalg.eigvals(a)
    a = 0.9 * a / np.abs(poles).max() if "discrete" in name else a - (poles.real.max() + 0.1) * np.eye(states)
    b, c = rng.normal(size=(states, INPUTS)), rng.normal(size=(INPUTS, states)) / states**0.5
    objective, inequality = INEQUALITIES[name]
    problem, program = folder / "lmi.toml", folder / f"{name}, {states}.dat-s"
    problem.write_text(
        f'[program]\nminimize = "{objective}"\n'
        f"data = {{ n = {states}, m = {INPUTS}, A = {a.tolist()}, B = {b.tolist()}, C = {c.tolist()} }}\n"
        f'variables.P = "symmetric(n)"\n{"variables.g = " + repr("scalar") if objective == "g" else ""}\n'
        f'constraints = {{ positive = "P >> 0", decay = "{inequality}" }}\n'
    )
    subprocess.run([BINARY, "export", problem, "--output", program], check=True)
    return program


def peer_seconds(name: str, program: Path, optimum: float, limit: float) -> float:
    """The peer's time up to `limit`, or infinity if its objective is off by more than 1e-5."""
    command, pattern = PEERS[name]
    words: list[str | Path] = [command, program]
    if name == "SDPA":
        words = [command, "-ds", program, "-o", "/dev/null", "-numThreads", "1"]
    run = partial(subprocess.run, words, capture_output=True, text=True, timeout=limit)
    try:
        seconds, result = timed(run, repeats=1)
        seconds = min(seconds, timed(run)[0]) if seconds < limit / 2 < 1 else seconds
    except subprocess.TimeoutExpired:
        return limit
    found = re.search(pattern, result.stdout)
    return seconds if found and abs(float(found[1]) - optimum) <= 1e-5 * max(1, abs(optimum)) else float("inf")


def against_specialists(title: str, programs: Iterable[Path]) -> None:
    if not all(shutil.which(command) for command, _ in PEERS.values()):
        raise SystemExit("This table needs `apt-get install coinor-csdp sdpa libopenblas0-serial`, or the like.")
    header(title, ["Program", "SDPA ms", "CSDP ms", "bellcone ms", "Solver", "Ratio"])
    ratios = []
    for program in programs:
        command: list[str | Path] = [BINARY, "solve", program, "--threads=1"]
        ours, result = timed(partial(subprocess.run, command, capture_output=True, text=True))
        if result.returncode != 0:
            row([program.stem, "", "", f"{1e3 * ours:.0f}", result.stdout.split()[1].strip(":"), ""])
            continue
        answer = solve(program, repeats=1)
        limit = max(1, PATIENCE * ours)
        theirs = [peer_seconds(name, program, answer["objective"], limit) for name in PEERS]
        ratios.append(min(theirs) / ours)
        times = [f"{'over ' * (time == limit)}{1e3 * time:.0f}".replace("inf", "inexact") for time in [*theirs, ours]]
        row([program.stem, *times, answer["solver"], f"{'over ' * (min(theirs) == limit)}{ratios[-1]:.1f}"])
    row(["geometric mean", "", "", "", "", f"{geometric_mean(ratio for ratio in ratios if ratio < np.inf):.1f}"])


def control_lmis(folder: Path, seed: int, scale: float) -> None:
    programs = (control_lmi(folder, name, round(scale * states), seed) for name in INEQUALITIES for states in STATES)
    against_specialists("Control LMIs, by number of states", programs)
