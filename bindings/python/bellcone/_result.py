"""Results."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from . import _native
from ._arrays import vector

FORMAT = 1
# These keys hold names, or lists that need not be of one length.
LISTS = {"policy", "actions", "warnings", "conflict", "stage_policies", "reason"}


class SolveError(ArithmeticError):
    """A call that can only return an answer has none: the problem is infeasible, or nothing passed the check."""


def decoded(value: Any) -> Any:
    """A value with its numbers as floats, and with each list of numbers or of equal arrays as one array."""
    if isinstance(value, dict):
        return {key: decoded(item) for key, item in value.items()}
    if isinstance(value, str):
        return float(value) if value in ("inf", "-inf") else value
    if not isinstance(value, list):
        return np.nan if value is None else value
    items = [item if type(item) is float else decoded(item) for item in value]
    is_numeric = all(isinstance(item, float | int | np.ndarray) for item in items)
    is_even = len({getattr(item, "shape", ()) for item in items}) <= 1
    return np.array(items, dtype=np.float64) if is_numeric and is_even else items


class Result(Mapping[str, Any]):
    """The keys of the JSON result, as attributes or items. Vectors and matrices are NumPy arrays.

    `status` is "optimal", "finished", "infeasible", "unbounded", "unverified" or "diverged".
    """

    status: str
    objective: float

    def __init__(self, source: _native.Report | str) -> None:
        self._source, self._values = source, dict[str, Any]()
        self._fields = json.loads(source) if isinstance(source, str) else source
        self._actor: _native.Actor | None = None

    def __getitem__(self, key: str) -> Any:
        if key not in self._values:
            value = self._fields[key]
            is_text = key in LISTS or key == "states" and all(isinstance(state, str) for state in value[:1])
            self._values[key] = value if is_text else decoded(value)
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields.keys())

    def __len__(self) -> int:
        return len(self._fields.keys())

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_"):
            raise AttributeError(key)
        try:
            return self[key]
        except KeyError:
            raise AttributeError(f"this {self.status} result has no `{key}`; it has {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        return f"<Result of {self.kind}: {self.status}, objective {self.objective:.7g}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and json.loads(self.to_json()) == json.loads(other.to_json())

    def __reduce__(self) -> tuple[type["Result"], tuple[str]]:
        return Result, (self.to_json(),)

    def to_json(self) -> str:
        """The result as the command line writes it."""
        return self._source if isinstance(self._source, str) else self._source.json()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the JSON result, in one step. `bellcone.load` reads it."""
        _native.Report.write(path, self.to_json() + "\n")

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Writes the SVG that `--plot` draws. Only a result fresh from a solve has one."""
        if isinstance(self._source, str):
            raise _native.InputError("a stored result holds no plot; solve the problem again")
        _native.Report.write(path, self._source.svg())

    def act(self, observation: Any) -> Any:
        """The policy's action: an array for a continuous input, and otherwise its name, as an int if it is one.

        A policy with a memory or with stages takes each call as the next step, until `reset`.
        """
        if self._actor is None:
            self._actor = _native.Actor(self.to_json())
        action = self._actor.act(observation if isinstance(observation, str) else vector(observation).tolist())
        if not isinstance(action, str) or isinstance(observation, str):
            return action
        if re.fullmatch(r"-?\d+", action):
            return int(action)
        return float(action) if re.fullmatch(r"-?\d*\.\d+", action) else action

    def reset(self) -> None:
        """Begins a new episode of `act`."""
        if self._actor is not None:
            self._actor.reset()


def load(path: str | os.PathLike[str]) -> Result:
    """Reads a JSON result."""
    text = _native.Report.read(path)
    try:
        result = Result(text)
        version = result["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise _native.InputError(f"{os.fspath(path)}: this is no JSON result: {error}") from error
    if version != FORMAT:
        raise _native.InputError(f"{os.fspath(path)}: the result has format {version}, which needs a later release")
    return result
