"""Timing bellcone and its peers, and printing tables."""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / "target" / "release" / "bellcone"
REPEATS = 3

T = TypeVar("T")


def timed(run: Callable[[], T], repeats: int = REPEATS) -> tuple[float, T]:
    """The best time of several runs, and the last result."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = run()
        best = min(best, time.perf_counter() - start)
    return best, result


def within(seconds: float, run: Callable[[], T]) -> T | None:
    """The result of `run` in a forked process, unless that fails or takes too long."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def quietly() -> None:
        for stream in [1, 2]:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        sender.send(run())

    child = multiprocessing.get_context("fork").Process(target=quietly)
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(seconds) else None
    except EOFError:
        return None
    finally:
        child.kill()
        child.join()


def solve(problem: Path, *options: str, threads: int = 1, repeats: int = REPEATS) -> dict[str, Any]:
    """The result of the fastest of several fresh processes. It must be a checked optimum."""
    command = [str(BINARY), "solve", str(problem), "--json", f"--threads={threads}", *options]
    results = [json.loads(subprocess.run(command, check=True, capture_output=True).stdout) for _ in range(repeats)]
    best: dict[str, Any] = min(results, key=lambda result: result["seconds"]["solve"])
    return best


def peak_bytes(problem: Path) -> int:
    """The most memory that a solve holds, from reading to writing."""
    # A child starts from its parent's peak, so a small process in between does the measuring.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL)\n"
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    peak = subprocess.check_output([sys.executable, "-c", measure, BINARY, "solve", problem, "--json"])
    return int(peak) * (1 if sys.platform == "darwin" else 1024)


def cargo_bench(name: str, *words: str | Path) -> str:
    """What one of the Rust benchmarks prints."""
    command = [
        "cargo",
        "bench",
        "--quiet",
        "--workspace",
        "--features",
        "osqp,insta",
        "--bench",
        name,
        "--",
        *map(str, words),
    ]
    return subprocess.check_output(command, cwd=ROOT, text=True)


def header(title: str, columns: list[str]) -> None:
    print(f"\n## {title}\n")
    row(columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
