"""A problem as a dictionary, turned into a problem file in memory. Large arrays become files beside it."""

import io
import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _native
from ._arrays import floats, is_sparse
from ._gymnasium import Source, is_external

Problem = str | os.PathLike[str] | Mapping[str, Any]
Array = np.ndarray[Any, Any]

# Larger matrices cross as bytes. A list is taken by more keys than a file is, so vectors stay lists for longer.
INLINE_MATRIX = 16
INLINE_VECTOR = 2000
EPISODE_ARRAYS = {"u": "actions", "reward": "rewards", "terminated": "terminations", "truncated": "truncations"}


@dataclass
class Document:
    """It pickles, so that it can travel to a worker."""

    path: str
    files: dict[str, bytes] = field(default_factory=dict)
    environment: Source | None = None
    process: _native.Mdp | None = None

    @classmethod
    def of(cls, problem: Problem, name: str = "problem.json") -> "Document":
        if not isinstance(problem, Mapping):
            return cls(os.fspath(problem))
        document = cls(name)
        document.files[name] = json.dumps(document.plain(problem, ())).encode()
        return document

    def input(self) -> _native.Input:
        return _native.Input(self.path, self.files, self.environment, self.process)

    def plain(self, value: Any, keys: tuple[str, ...]) -> Any:
        """The value as JSON holds it."""
        key = keys[1] if len(keys) == 2 and keys[0] != "program" else None
        if key == "environment" and keys[0] != "nonlinear_mpc" and is_external(value):
            self.environment = Source(value, is_copied=keys[0] == "experiment")
            return "external"
        if isinstance(value, str | os.PathLike):
            return os.fspath(value)
        if key == "transitions" and hasattr(value, "_process"):
            self.process = value._process
            return "external"
        if key in ("data", "transitions"):
            return self.table(value, keys)
        if isinstance(value, Mapping):
            kept = ((str(name), item) for name, item in value.items() if item is not None)
            return {name: self.plain(item, (*keys, name)) for name, item in kept}
        if isinstance(value, list | tuple | range):
            return [self.plain(item, (*keys, str(place))) for place, item in enumerate(value)]
        if isinstance(value, float) and not math.isfinite(value):
            return str(float(value))
        if isinstance(value, float):
            # NumPy makes floats of what are meant as counts.
            return int(value) if value.is_integer() and abs(value) < 2**53 else value
        if isinstance(value, int):
            return value
        if is_sparse(value):
            matrix = value.tocsr()
            parts = {"data": floats(matrix.data), "indices": matrix.indices, "indptr": matrix.indptr}
            return self.archive(keys, parts | {"shape": np.array(matrix.shape), "format": np.array(b"csr")})
        if hasattr(value, "__array__"):
            return self.array(np.asarray(value), keys)
        raise _native.InputError(f"`{'.'.join(keys)}`: a {type(value).__name__} cannot stand in a problem")

    def array(self, array: Array, keys: tuple[str, ...]) -> Any:
        if array.dtype.kind == "c":
            raise _native.InputError(f"`{'.'.join(keys)}`: complex numbers are not taken")
        if array.ndim > 2:
            return self.plain(list(array), keys)
        if array.dtype.kind == "b" and array.ndim > 0:
            array = array.astype(np.int8)
        is_long = array.size > INLINE_VECTOR and "mpc" not in keys[0]
        if array.dtype.kind not in "fiu" or not (array.size > INLINE_MATRIX if array.ndim == 2 else is_long):
            return self.plain(array.tolist(), keys)
        buffer = io.BytesIO()
        np.save(buffer, floats(array))
        return self.attach(keys, "npy", buffer.getvalue())

    def table(self, table: Any, keys: tuple[str, ...]) -> str:
        """A DataFrame, a mapping of columns or of arrays, or episodes as Minari has them."""
        if hasattr(table, "to_csv"):
            return self.columns([(str(name), cells(column)) for name, column in table.items()], keys)
        if isinstance(table, np.ndarray) and table.dtype.names:
            table = {name: table[name] for name in table.dtype.names}
        if isinstance(table, np.ndarray):
            raise _native.InputError(f"`{'.'.join(keys)}`: a table needs names for its columns")
        if not isinstance(table, Mapping):
            return self.archive(keys, joined(table, keys))
        arrays = {str(name): np.asarray(column) for name, column in table.items()}
        is_numeric = all(array.dtype.kind in "fiub" for array in arrays.values())
        if keys[1] == "data" and is_numeric and "x0" not in arrays:
            return self.archive(keys, arrays)
        return self.columns(list(arrays.items()), keys)

    def columns(self, named: list[tuple[str, Array]], keys: tuple[str, ...]) -> str:
        shapes = {array.shape for _, array in named}
        if len(shapes) != 1 or len(shape := shapes.pop()) != 1:
            raise _native.InputError(f"`{'.'.join(keys)}`: its columns must be vectors of one length")
        text = _native.table([name for name, _ in named], [written(array) for _, array in named], shape[0])
        return self.attach(keys, "csv", text)

    def archive(self, keys: tuple[str, ...], arrays: Mapping[str, Any]) -> str:
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        return self.attach(keys, "npz", buffer.getvalue())

    def attach(self, keys: tuple[str, ...], ending: str, content: bytes) -> str:
        name = f"{'.'.join(keys)}.{ending}"
        self.files[name] = content
        return name


def cells(series: Any) -> Array:
    """A DataFrame's column, with an empty word for whatever stands for a missing one."""
    is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub"
    array: Array = (series if is_plain else series.astype(str).where(series.notna(), "")).to_numpy()
    return array


def written(column: Array) -> Array | list[str]:
    if column.dtype.kind in "iu" and np.can_cast(column.dtype, np.int64):
        return np.ascontiguousarray(column, dtype=np.int64)
    if column.dtype in (np.float32, np.float64):
        return np.ascontiguousarray(column)
    return ["" if cell is None else str(cell) for cell in column.tolist()]


def joined(episodes: Iterable[Any], keys: tuple[str, ...]) -> dict[str, Any]:
    """The steps of episodes that each have one more observation than actions."""
    parts: dict[str, list[Any]] = {name: [] for name in ["x", "next_x", "episode", *EPISODE_ARRAYS]}
    for number, episode in enumerate(episodes):
        held = episode if isinstance(episode, Mapping) else getattr(episode, "__dict__", {})
        if missing := [name for name in ["observations", *EPISODE_ARRAYS.values()] if name not in held]:
            raise _native.InputError(f"`{'.'.join(keys)}`: episode {number} has no `{missing[0]}`")
        seen, steps = np.asarray(held["observations"]), len(held["actions"])
        if (
            seen.ndim == 0
            or len(seen) != steps + 1
            or any(len(held[name]) != steps for name in EPISODE_ARRAYS.values())
        ):
            cause = "needs one more observation than it has actions, rewards and flags"
            raise _native.InputError(f"`{'.'.join(keys)}`: episode {number} {cause}")
        own = {"x": seen[:-1], "next_x": seen[1:], "episode": np.full(steps, number)}
        for name, array in (own | {name: held[source] for name, source in EPISODE_ARRAYS.items()}).items():
            parts[name].append(floats(array).reshape(steps, math.prod(np.shape(array)[1:])))
    if not parts["x"]:
        raise _native.InputError(f"`{'.'.join(keys)}`: there are no episodes")
    return {name: np.concatenate(arrays) for name, arrays in parts.items()}
