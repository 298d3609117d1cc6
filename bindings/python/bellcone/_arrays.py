"""Arrays in the forms that the native part takes. SciPy is imported only by those who have used it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import InputError

Floats = NDArray[np.float64]
Sparse = tuple[tuple[int, int], bool, NDArray[np.int64], NDArray[np.int64], Floats]


def is_sparse(value: object) -> bool:
    return hasattr(value, "tocsr")


def floats(value: Any) -> Floats:
    array = np.asarray(value.toarray() if is_sparse(value) else value)
    if array.dtype.kind == "c":
        raise InputError("complex numbers are not taken")
    return array.astype(np.float64, copy=False)


def vector(value: Any) -> Floats:
    return floats(value).ravel()


def sparse(matrix: Any) -> Sparse:
    if not is_sparse(matrix):
        dense = np.atleast_2d(floats(matrix))
        rows, columns = np.nonzero(dense)
        starts = np.searchsorted(rows, np.arange(len(dense) + 1))
        return dense.shape, False, starts.astype(np.int64), columns.astype(np.int64), dense[rows, columns]
    if len(matrix.shape) == 1:
        return sparse(matrix.toarray())
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    starts, indices = (np.ascontiguousarray(part, np.int64) for part in (matrix.indptr, matrix.indices))
    return matrix.shape, matrix.format == "csc", starts, indices, vector(matrix.data)
