"""Convex programs for optimal control and reinforcement learning, with every answer checked."""

from ._control import Mpc, dlqr, robust_lqr
from ._native import VERSION, InputError, Step
from ._process import Mdp
from ._qp import solve_qp
from ._result import Result, SolveError, load
from ._solve import solve
from ._sweep import Cell, Executor, run

__version__ = VERSION

__all__ = [
    "Cell",
    "Executor",
    "InputError",
    "Mdp",
    "Mpc",
    "Result",
    "SolveError",
    "Step",
    "dlqr",
    "load",
    "robust_lqr",
    "run",
    "solve",
    "solve_qp",
]
