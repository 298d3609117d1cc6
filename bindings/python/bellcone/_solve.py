"""Solving any problem."""

from typing import Any

from . import _native
from ._document import Document, Problem
from ._result import Result


def solve(
    problem: Problem,
    solver: str = "auto",
    threads: int | None = None,
    *,
    tolerance: float = 1e-6,
    time_limit: float | None = None,
) -> Result:
    """Solves a problem file, or a dictionary with the same keys, and checks the answer.

    In a dictionary, NumPy and SciPy values stand for matrices; a DataFrame, a dictionary of columns or a list of
    episodes for a table; an `Mdp` for `transitions`; and a Gymnasium environment for `environment`.
    Bad input raises `InputError`. Any other end is a `status`.

    >>> round(solve({"lqr": {"A": 1, "B": 1, "Q": 1, "R": 1}}).objective, 6)
    1.618034
    """
    options = _native.Options(solver, tolerance, threads, time_limit)
    return Result(_native.solve(Document.of(problem).input(), options))


def solve_table(kind: str, keys: dict[str, Any]) -> Result:
    """Solves the table of these keys, among which the options of `solve` may stand."""
    options = {name: keys.pop(name) for name in ["solver", "threads", "tolerance", "time_limit"] if name in keys}
    return solve({kind: keys}, **options)
