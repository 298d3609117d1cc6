"""Markov decision processes from other tools' arrays and tables."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import floats, is_sparse, sparse, vector
from ._result import Result
from ._solve import solve_table


class Mdp:
    """A finite process whose rewards are maximised. It may stand for `transitions` in a problem.

    >>> R, Q = [[5, 10], [-1, -np.inf]], [[[0.5, 0.5], [0, 1]], [[0, 1], [0.5, 0.5]]]
    >>> result = Mdp.from_arrays(R, Q, layout="state-first").solve(discount=0.95)
    >>> result.value.round(3).tolist(), result.act(0)
    ([-8.571, -20.0], 0)
    """

    def __init__(self, process: _native.Mdp) -> None:
        self._process = process

    @classmethod
    def from_arrays(
        cls,
        R: ArrayLike,
        Q: Any,
        s_indices: ArrayLike | None = None,
        a_indices: ArrayLike | None = None,
        *,
        layout: Literal["state-first", "action-first"] | None = None,
    ) -> "Mdp":
        """From the arrays of QuantEcon's `DiscreteDP`. A reward of −inf marks an action that is not open.

        With `s_indices` and `a_indices`, R and Q have a row for each state-action pair, and Q may be sparse.
        Otherwise R is states × actions, and Q is states × actions × states ("state-first") or, as in MDPtoolbox,
        actions × states × states ("action-first"). Where the shapes cannot tell these apart, `layout` must.
        """
        if s_indices is None or a_indices is None:
            if s_indices is not None or a_indices is not None or is_sparse(Q):
                raise _native.InputError("a row for each pair needs both `s_indices` and `a_indices`")
            rewards, chances = floats(R), floats(Q)
            if rewards.ndim != 2:
                raise _native.InputError(f"R has the shape {rewards.shape}, but must be states × actions")
            n, m = rewards.shape
            shapes = {"state-first": (n, m, n), "action-first": (m, n, n)}
            if layout not in (None, *shapes):
                raise _native.InputError(f"`layout` must be one of {list(shapes)}")
            fitting = [name for name, shape in shapes.items() if shape == chances.shape and layout in (None, name)]
            if not fitting:
                raise _native.InputError(f"R is {n}×{m}, so Q needs a shape of {shapes}, not {chances.shape}")
            if len(fitting) > 1 and n > 1:
                raise _native.InputError(
                    'with as many actions as states, say which axis of Q comes first: `layout="state-first"` as in '
                    'QuantEcon, or `layout="action-first"` as in MDPtoolbox'
                )
            Q = (chances if fitting[0] == "state-first" else chances.swapaxes(0, 1)).reshape(n * m, n)
            s_indices, a_indices = np.divmod(np.arange(n * m), m)
        elif not is_sparse(Q):
            Q = floats(Q)
        reward, state, action = vector(R), np.ravel(s_indices), np.ravel(a_indices)
        if not (len(Q.shape) == 2 and len(reward) == len(state) == len(action) == Q.shape[0]):
            raise _native.InputError("R, Q, `s_indices` and `a_indices` need a row for each state-action pair")
        if any(part.dtype.kind not in "iu" or (part < 0).any() for part in (state, action)):
            raise _native.InputError("`s_indices` and `a_indices` must be whole numbers from 0")
        if len(np.unique(state.astype(np.int64) * (int(action.max(initial=0)) + 1) + action)) < len(state):
            raise _native.InputError("`s_indices` and `a_indices` list some state-action pair twice")
        is_closed = reward == -np.inf
        if len(stuck := np.setdiff1d(np.arange(Q.shape[1]), state[~is_closed])):
            raise _native.InputError(f"state {stuck[0]} has no action with a finite reward")
        if is_closed.any():
            Q = (Q.tocsr() if is_sparse(Q) else Q)[~is_closed]
            reward, state, action = reward[~is_closed], state[~is_closed], action[~is_closed]
        return cls(_native.Mdp.from_pairs(sparse(Q), state.astype(np.uintp), action.astype(np.uintp), reward))

    @classmethod
    def from_gymnasium(cls, environment: Any) -> "Mdp":
        """From a toy-text environment, or its table `P` of (probability, next state, reward, terminated)."""
        table = environment if isinstance(environment, dict) else getattr(environment.unwrapped, "P", None)
        if table is None:
            raise _native.InputError("the environment has no table `P` of its transitions")
        outcomes = [
            (str(state), str(action), str(after), float(chance), float(reward), bool(ends))
            for state, actions in table.items()
            for action, listed in actions.items()
            for chance, after, reward, ends in listed
        ]
        return cls(_native.Mdp.from_outcomes(outcomes))

    def solve(self, discount: float | None = None, **keys: Any) -> Result:
        """Further keys are those of `[mdp]`, and the options of `solve`."""
        return solve_table("mdp", {"transitions": self, "discount": discount, **keys})
