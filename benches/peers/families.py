"""Seeded families of finite MDPs, each with a row per state-action pair."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.stats import poisson

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass
class Mdp:
    """Transition rows grouped by state, with a cost to minimise."""

    transitions: sp.csr_array
    cost: Floats
    state: Integers

    @classmethod
    def from_outcomes(cls, successor: Integers, chance: Floats, cost: Floats, state: Integers) -> "Mdp":
        """`successor` and `chance` have a row per pair and a column per outcome."""
        pairs, outcomes = successor.shape
        offsets = np.arange(pairs + 1, dtype=np.int32) * outcomes
        entries = np.broadcast_to(chance, successor.shape).flatten()
        matrix = sp.csr_array((entries, successor.astype(np.int32).ravel(), offsets), (pairs, state[-1] + 1))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return cls(matrix, cost.astype(float), state)

    def shuffled(self, seed: int = 1) -> "Mdp":
        """The same model with its states renumbered at random."""
        label = np.random.default_rng(seed).permutation(self.transitions.shape[1]).astype(np.int32)
        order = np.argsort(label[self.state], kind="stable")
        matrix = self.transitions[order]
        matrix = sp.csr_array((matrix.data, label[matrix.indices], matrix.indptr), matrix.shape)
        matrix.sort_indices()
        return Mdp(matrix, self.cost[order], label[self.state][order].astype(np.int64))

    def with_row(self, state: int, successor: int, cost: float) -> "Mdp":
        """The same model, in which every action of `state` pays `cost` and leads to `successor`."""
        is_changed = self.state == state
        rows = np.flatnonzero(is_changed)
        new = sp.csr_array((np.ones(len(rows)), (rows, np.full(len(rows), successor))), self.transitions.shape)
        matrix = sp.csr_array(sp.diags_array(1.0 - is_changed) @ self.transitions + new)
        matrix.eliminate_zeros()
        matrix.sort_indices()
        return Mdp(matrix, np.where(is_changed, cost, self.cost), self.state)

    def write(self, folder: Path, keys: str, further: Mapping[str, Any] | None = None) -> Path:
        """Writes a problem file with these keys, and its arrays with any further costs, and returns its path."""
        matrix = self.transitions
        np.savez(
            folder / "model.npz",
            format="csr",
            shape=matrix.shape,
            data=matrix.data,
            indices=matrix.indices,
            indptr=matrix.indptr,
            state=self.state,
            cost=self.cost,
            **(further or {}),
        )
        problem = folder / "model.toml"
        problem.write_text(f'[mdp]\ntransitions = "model.npz"\n{keys}\n')
        return problem


def garnet(states: int, seed: int = 0, actions: int = 8, successors: int = 5) -> Mdp:
    """Random successors, Dirichlet weights and uniform costs."""
    rng = np.random.default_rng(seed)
    pairs = states * actions
    successor = rng.integers(states, size=(pairs, successors))
    chance = rng.dirichlet(np.ones(successors), size=pairs)
    return Mdp.from_outcomes(successor, chance, rng.random(pairs), np.arange(pairs) // actions)


def grid_goal(states: int) -> int:
    side = round(states**0.5)
    return int(side // 3 * side + side // 2)


def grid(states: int, seed: int = 0) -> Mdp:
    """Four moves that slip sideways one time in five, over random terrain with mud, to a free absorbing goal."""
    rng = np.random.default_rng(seed)
    side = round(states**0.5)
    goal = grid_goal(states)
    terrain = rng.uniform(0.5, 1.5, side**2)
    terrain[rng.random(side**2) < 0.05] = 10
    terrain[goal] = 0
    state, move = np.divmod(np.arange(4 * side**2), 4)
    heading = (move[:, None] + [0, 1, -1]) % 4
    row = np.clip(state[:, None] // side + np.array([-1, 0, 1, 0])[heading], 0, side - 1)
    column = np.clip(state[:, None] % side + np.array([0, 1, 0, -1])[heading], 0, side - 1)
    successor = np.where(state[:, None] == goal, goal, row * side + column)
    return Mdp.from_outcomes(successor, np.array([0.8, 0.1, 0.1]), terrain[state], state)


def delivery(states: int, seed: int = 0) -> Mdp:
    """The grid, whose goal pays for the journey and starts the next one from a corner."""
    return grid(states, seed).with_row(grid_goal(states), 0, -2 * states**0.5)


def tandem(states: int, seed: int = 0) -> Mdp:
    """Two queues in series near full load; the actions admit arrivals and run the first server."""
    side = round(states**0.5)
    rates = np.array([0.95, 1.05, 1.0]) * np.random.default_rng(seed).uniform(0.98, 1.02, 3)
    chance = rates / rates.sum()
    state, action = np.divmod(np.arange(4 * side**2), 4)
    first, second = np.divmod(state, side)
    admits = (action % 2 == 1) & (first < side - 1)
    serves = (action >= 2) & (first > 0) & (second < side - 1)
    successor = np.column_stack([state + admits * side, state - serves * (side - 1), state - (second > 0)])
    cost = first + 1.5 * second + np.where(admits, 0, 10 * side * chance[0])
    return Mdp.from_outcomes(successor, chance, cost, state)


def inventory(states: int, seed: int = 0) -> Mdp:
    """Twenty order sizes against Poisson demand, with a fixed cost per order and lost sales."""
    demand = np.arange(40)
    chance = poisson.pmf(demand, 18 * np.random.default_rng(seed).uniform(0.95, 1.05))
    chance /= chance.sum()
    stock, batches = np.divmod(np.arange(20 * states), 20)
    fits = stock + 3 * batches < states
    stock, order = stock[fits], 3 * batches[fits]
    balance = (stock + order)[:, None] - demand
    left, lost = np.maximum(balance, 0), np.maximum(-balance, 0)
    cost = np.where(order > 0, 20 + order, 0) + (50 / states * left + 8 * lost) @ chance
    return Mdp.from_outcomes(left, chance, cost, stock)


def forest(states: int, seed: int = 0) -> Mdp:
    """MDPtoolbox's forest: wait and risk a fire, or cut. It has nothing random to seed."""
    age, cuts = np.divmod(np.arange(2 * states), 2)
    successor = np.column_stack([np.where(cuts, 0, np.minimum(age + 1, states - 1)), np.zeros_like(age)])
    reward = np.where(age == states - 1, 4 - 2 * cuts, cuts * (age > 0))
    return Mdp.from_outcomes(successor, np.array([0.9, 0.1]), -reward, age)


FAMILIES: dict[str, tuple[Callable[[int, int], Mdp], int]] = {
    "garnet": (garnet, 100_000),
    "grid": (grid, 100_000),
    "tandem": (tandem, 100_000),
    "inventory": (inventory, 10_000),
    "forest": (forest, 100_000),
}
