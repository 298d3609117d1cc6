"""Regulators and MPC, in the habits of python-control. Gains act as u = −Kx."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Floats, floats
from ._document import Document
from ._result import Result, SolveError
from ._solve import solve_table

DEFAULTS = _native.Options()


def matrix(value: ArrayLike, side: int) -> Floats:
    """A number is that multiple of the identity, and a flat list is a column."""
    array = floats(value)
    if array.ndim == 2:
        return array
    if array.ndim > 2:
        raise _native.InputError(f"a matrix cannot have the shape {array.shape}")
    return array * np.eye(side) if array.ndim == 0 else array[:, None]


def dlqr(
    A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike, N: ArrayLike | None = None, **options: Any
) -> tuple[Floats, Floats, NDArray[np.complex128]]:
    """The gain K, the Riccati solution S and the eigenvalues E of A − BK, for the cost Σ x'Qx + u'Ru + 2x'Nu.

    The options are those of `solve`. Without a checked stabilising solution it raises `SolveError`.

    >>> K, S, E = dlqr(1, 1, 1, 1)
    >>> round(float(K[0, 0]), 6)
    0.618034
    """
    a = matrix(A, 1)
    b = matrix(B, len(a))
    matrices = [a, b, matrix(Q, len(a)), matrix(R, b.shape[1])]
    cross = None if N is None or np.ndim(N) == 0 and N == 0 else matrix(N, len(a))
    regulator, verdict = _native.dlqr(matrices, cross, _native.Options(**options) if options else DEFAULTS)
    if regulator is None:
        raise SolveError(verdict)
    return regulator


def robust_lqr(
    A: ArrayLike | None,
    B: ArrayLike | None,
    Q: ArrayLike,
    R: ArrayLike,
    error_A: float | None = None,
    error_B: float | None = None,
    **keys: Any,
) -> Result:
    """A controller for every plant within these spectral distances of A and B, with its worst cost as `objective`.

    Further keys are those of `[robust_lqr]`, such as `data` in place of A and B, and the options of `solve`.

    >>> robust_lqr(1.1, 1, 1, 1, 0.05, 0.05).status
    'optimal'
    """
    return solve_table("robust_lqr", {"A": A, "B": B, "Q": Q, "R": R, "error_A": error_A, "error_B": error_B, **keys})


class Mpc(_native.Mpc):
    """A controller that is set up once and stepped in microseconds. Further keys are those of `[mpc]`.

    >>> controller = Mpc(A=1, B=1, Q=1, R=1, horizon=10, input_min=-0.5)
    >>> step = controller.step([2.0])
    >>> step.status, step.input.tolist()
    ('optimal', [-0.5])
    """

    def __new__(
        cls, A: ArrayLike, B: ArrayLike, Q: ArrayLike, R: ArrayLike, horizon: int, tolerance: float = 1e-6, **keys: Any
    ) -> "Mpc":
        if stray := keys.keys() & {"steps", "disturbances"}:
            raise _native.InputError(
                f"`{min(stray)}` is for the closed loop of `solve`; a controller is stepped by you"
            )
        table = {"A": A, "B": B, "Q": Q, "R": R, "horizon": horizon, "initial_state": 0, **keys}
        return super().__new__(cls, Document.of({"mpc": table}).input(), _native.Options(tolerance=tolerance))

    def __init__(self, *_arguments: Any, **_keys: Any) -> None:
        pass
