"""Quadratic programs, with the arguments of qpsolvers."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Floats, Sparse, floats, is_sparse, sparse, vector

# A matrix with a smaller share of nonzero entries is handed over as a sparse one.
DENSE = 0.3
ASYMMETRY = 1e-9


def rows(matrix: Any) -> Floats | Sparse:
    if is_sparse(matrix):
        return sparse(matrix)
    dense = np.atleast_2d(floats(matrix))
    sample = dense[:: 1 + len(dense) // 1000]
    if np.count_nonzero(sample) <= DENSE * sample.size:
        return sparse(dense)
    return dense if dense.flags.f_contiguous else np.ascontiguousarray(dense)


def solve_qp(
    P: Any,
    q: ArrayLike,
    G: Any = None,
    h: ArrayLike | None = None,
    A: Any = None,
    b: ArrayLike | None = None,
    lb: ArrayLike | None = None,
    ub: ArrayLike | None = None,
    solver: str | None = None,
    initvals: ArrayLike | None = None,
    verbose: bool = False,
    **options: Any,
) -> Floats | None:
    """Minimises ½x'Px + q'x subject to Gx ≤ h, Ax = b and lb ≤ x ≤ ub. P may be None, for an LP.

    It gives x at a checked optimum. Otherwise it warns of the verdict and gives None. `initvals` is not used, and the
    options are those of `solve`.

    >>> solve_qp(np.eye(2), [-1, -1], G=[1, 1], h=1).round(6).tolist()
    [0.5, 0.5]
    """
    cost = vector(q)
    blocks: list[tuple[str, str, Floats | Sparse, Floats]] = []
    for names, kind, matrix, side in [("Gh", "nonnegative", G, h), ("Ab", "zero", A, b)]:
        if (matrix is None) != (side is None):
            raise _native.InputError(f"{names[0]} and {names[1]} go together")
        if matrix is not None:
            if np.shape(matrix)[-1:] != cost.shape or np.ndim(matrix) > 2:
                raise _native.InputError(f"{names[0]} has the shape {np.shape(matrix)}, but q has {len(cost)} entries")
            blocks.append((names[0], kind, rows(matrix), vector(side)))
    for name, sign, bound in [("lb", -1.0, lb), ("ub", 1.0, ub)]:
        if bound is not None:
            if np.size(bound) not in (1, len(cost)):
                raise _native.InputError(f"{name} has {np.size(bound)} entries, but q has {len(cost)}")
            places, signs = np.arange(len(cost) + 1, dtype=np.int64), np.full(len(cost), sign)
            identity = (len(cost), len(cost)), False, places, places[:-1], signs
            blocks.append((name, "nonnegative", identity, signs * vector(bound)))
    whole = P if P is None else P.tocsr() if is_sparse(P) else np.atleast_2d(floats(P))
    if whole is not None and whole.shape != 2 * cost.shape:
        raise _native.InputError(f"P has the shape {whole.shape}, but q has {len(cost)} entries")
    if whole is not None and abs(whole - whole.T).max() > ASYMMETRY * abs(whole).max():
        raise _native.InputError("P must be symmetric")
    program = _native.Program(_native.Options(solver or "auto", **options))
    answer = program.solve_blocks(None if P is None else sparse(P), cost, blocks)
    if verbose:
        print(f"{answer['message']}, by {answer['solver']} in {answer['iterations']} iterations")
    if answer["status"] == "optimal":
        return answer["x"]
    warnings.warn(f"the program is {answer['message']}", stacklevel=2)
    return None
