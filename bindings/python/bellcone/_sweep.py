"""Experiments, in this process or on an executor."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from . import _native
from ._document import Document, Problem

Trials = list[tuple[str, int]]

# The tasks that an executor gets, unless the caller says, and how often one may fail.
TASKS = 200
ATTEMPTS = 3


class Executor(Protocol):
    """Anything whose `submit` returns a future with `done` and `result`: Dask, submitit or concurrent.futures."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Any: ...


class Cell(NamedTuple):
    """One method at one budget, as in summary.csv."""

    method: str
    samples: int
    trials: int
    share_finite: float
    min: float
    lower_quartile: float
    median: float
    upper_quartile: float
    max: float


def work(document: Document, trials: Trials, options: dict[str, Any], _attempt: int) -> str:
    """The attempt tells a new try from the one that Dask remembers as failed."""
    return _native.trials(document.input(), trials, _native.Options(**options))


def run(
    experiment: Problem,
    out: str | os.PathLike[str],
    executor: Executor | None = None,
    *,
    shard: str = "0/1",
    threads: int | None = None,
    tasks: int = TASKS,
    solver: str = "auto",
    tolerance: float = 1e-6,
) -> list[Cell]:
    """Runs an experiment file, or a dictionary with its keys, as `bellcone run` does. Gives the rows of summary.csv.

    With an executor, the trials are dealt into `tasks` tasks of one thread each. Workers need bellcone but no shared
    folder: results come back here, and are kept as they come. A task that fails is tried three times. After an
    interruption or an error, the same call goes on where it stopped.
    """
    document = Document.of(experiment, "experiment.json")
    sweep = _native.Sweep(document.input(), out, _native.Options(solver, tolerance, threads))
    try:
        if executor is None:
            sweep.run(sweep.pending(shard))
        else:
            document.files |= {
                str(path): Path(path).read_bytes() for path in sweep.files() if str(path) not in document.files
            }
            options = {"solver": solver, "tolerance": tolerance, "threads": threads or 1}
            pending = sweep.pending(shard)
            count = min(max(tasks, 1), len(pending))
            parts = [pending[part::count] for part in range(count)]
            farm(lambda part, attempt: executor.submit(work, document, part, options, attempt), parts, sweep.keep)
    finally:
        cells = sweep.finish()
    return [Cell(method, samples, trials, share, *costs) for method, samples, trials, share, costs in cells]


def farm(submit: Callable[[Trials, int], Any], parts: list[Trials], keep: Callable[[str], None]) -> None:
    waiting = [(submit(part, 1), part, 1) for part in parts]
    failure: Exception | None = None
    pause = 0.0
    try:
        while waiting:
            time.sleep(pause)
            pause = min(2 * pause + 0.002, 1.0)
            for task in [task for task in waiting if task[0].done()]:
                waiting.remove(task)
                (future, part, attempt), pause = task, 0.0
                try:
                    records = future.result()
                except Exception as error:
                    if attempt < ATTEMPTS:
                        waiting.append((submit(part, attempt + 1), part, attempt + 1))
                    else:
                        failure = error
                else:
                    keep(records)
    finally:
        for future, _, _ in waiting:
            getattr(future, "cancel", lambda: None)()
    if failure is not None:
        raise failure
