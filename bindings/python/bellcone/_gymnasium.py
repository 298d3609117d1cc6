"""Gymnasium's environments, with flat observations and actions."""

import copy
import json
import re
import zlib
from functools import partial
from typing import Any

import numpy as np

from ._arrays import Floats
from ._native import InputError

BUILT_IN = ("MountainCar-v0", "CartPole-v1", "Pendulum-v1")
# The steps of an episode, where the environment has no limit of its own.
TIME_LIMIT = 1000
FINGERPRINT_STEPS = 200


def is_external(value: object) -> bool:
    if isinstance(value, str):
        return value not in BUILT_IN and re.search(r"-v\d+$", value) is not None
    return hasattr(value, "observation_space")


class Source:
    """Makes the copies of an environment, or of a registered one by its name, that the library steps."""

    def __init__(self, environment: Any, is_copied: bool) -> None:
        import gymnasium
        from gymnasium import spaces

        self.environment, self.is_copied = environment, is_copied
        sample = gymnasium.make(environment) if isinstance(environment, str) else environment
        seen, done = sample.observation_space, sample.action_space
        if not isinstance(done, spaces.Box | spaces.Discrete):
            raise InputError(f"the action space must be a Box or Discrete, not {done}")
        self.states = int(seen.n) if isinstance(seen, spaces.Discrete) else None
        self.actions = int(done.n) if isinstance(done, spaces.Discrete) else None
        if self.states and seen.start != 0 or self.actions and done.start != 0:
            raise InputError("a Discrete space must start at 0")
        self.sizes = (1 if self.states else spaces.flatdim(seen), 1 if self.actions else spaces.flatdim(done))
        self.time_limit: int = getattr(sample.spec, "max_episode_steps", None) or TIME_LIMIT
        options = json.dumps(
            getattr(sample.spec, "kwargs", {}), sort_keys=True, default=lambda item: type(item).__name__
        )
        self.name = f"{sample} {options} {self.time_limit} {self.fingerprint() if is_copied else ''}"

    def fingerprint(self) -> int:
        """A checksum of some seeded steps, which tells apart environments that look alike."""
        flat, rng = self.make(), np.random.default_rng(0)
        seen = [flat.reset(0)]
        for step in range(FINGERPRINT_STEPS):
            action = np.floor(self.actions * rng.random(1)) if self.actions else rng.uniform(-1, 1, self.sizes[1])
            observation, reward, terminated, truncated = flat.step(action)
            seen += [flat.reset(step) if terminated or truncated else observation, np.array([reward])]
        return zlib.crc32(" ".join(f"{number + 0.0:.3g}" for number in np.concatenate(seen).round(9)).encode())

    def make(self) -> "Flat":
        import gymnasium

        if isinstance(self.environment, str):
            return Flat(gymnasium.make(self.environment), self)
        return Flat(copy.deepcopy(self.environment) if self.is_copied else self.environment, self)


class Flat:
    def __init__(self, environment: Any, source: Source) -> None:
        from gymnasium import spaces

        self.environment, self.is_discrete = environment, source.actions is not None
        self.actions, space = environment.action_space, environment.observation_space
        is_array = isinstance(space, spaces.Box | spaces.Discrete)
        self.flatten = np.ravel if is_array else partial(spaces.flatten, space)

    def observed(self, observation: Any) -> Floats:
        return np.asarray(self.flatten(observation), np.float64).ravel()

    def reset(self, seed: int) -> Floats:
        return self.observed(self.environment.reset(seed=seed)[0])

    def step(self, entries: Floats) -> tuple[Floats, float, bool, bool]:
        action = int(entries[0]) if self.is_discrete else entries.astype(self.actions.dtype).reshape(self.actions.shape)
        observation, reward, terminated, truncated, _ = self.environment.step(action)
        return self.observed(observation), float(reward), bool(terminated), bool(truncated)
