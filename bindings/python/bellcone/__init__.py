"""Convex programs for optimal control and reinforcement learning, with every answer checked."""

from importlib import import_module

from ._native import VERSION, InputError, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import cvxpy as cvxpy
    from . import testing as testing
    from ._control import Mpc, dlqr, robust_lqr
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


def __getattr__(name: str) -> object:
    """Modules load on first use, since CVXPY is optional and the command should not wait for NumPy."""
    if name in ("cvxpy", "testing"):
        return import_module(f".{name}", __name__)
    if name not in __all__:
        raise AttributeError(f"module 'bellcone' has no attribute '{name}'")
    modules = (
        import_module(f"._{part}", __name__) for part in ("result", "solve", "control", "process", "qp", "sweep")
    )
    return globals().setdefault(name, next(getattr(module, name) for module in modules if hasattr(module, name)))


def __dir__() -> list[str]:
    return [*__all__, "cvxpy", "testing"]
