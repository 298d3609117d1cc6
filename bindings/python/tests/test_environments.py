from pathlib import Path
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

import bellcone

PROBLEMS = Path(__file__).parents[3] / "problems"


def score(environment, result, seed):
    observation, total, has_ended = environment.reset(seed=seed)[0], 0.0, False
    while not has_ended:
        observation, reward, terminated, truncated, _ = environment.step(result.act(observation))
        total, has_ended = total + reward, terminated or truncated
    return total


def test_built_in_learners_hold_in_gymnasium():
    for name in ["cart-pole", "cart-pole-search"]:
        assert score(gymnasium.make("CartPole-v1"), bellcone.solve(PROBLEMS / f"{name}.toml"), 0) == 500
    assert score(gymnasium.make("MountainCar-v0"), bellcone.solve(PROBLEMS / "mountain-car.toml"), 0) > -120


def test_search_runs_on_any_environment():
    pole = gymnasium.make("CartPole-v1", max_episode_steps=200)
    result = bellcone.solve({"policy_search": {"environment": pole, "iterations": 25}})
    assert result.policy_reward == score(pole, result, 1) == 200


def test_q_learning_samples_any_environment():
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    result = bellcone.solve(
        {"q_learning": {"environment": lake, "basis": "tabular", "discount": 0.9, "samples": 20000}}
    )
    assert result.value[0] == pytest.approx(0.9**5)
    assert result.policy_reward == score(lake, result, 0) == 1
    car = {"environment": gymnasium.make("MountainCar-v0"), "samples": 5000, "basis": {"hats": {"points": 5}}}
    assert bellcone.solve({"q_learning": car}).act([-0.5, 0.0]) in (0, 1, 2)


def test_an_exception_in_the_environment_is_raised():
    class Fragile(gymnasium.Wrapper):
        def step(self, action):
            raise OSError("the robot fell")

    with pytest.raises(OSError, match="the robot fell"):
        bellcone.solve({"policy_search": {"environment": Fragile(gymnasium.make("CartPole-v1"))}})


def test_episodes_are_data():
    def episode(states, actions, rewards):
        ends = np.arange(len(actions)) == len(actions) - 1
        return SimpleNamespace(
            observations=states, actions=actions, rewards=rewards, terminations=ends, truncations=ends & False
        )

    episodes = [episode([0, 1, 2], [0, 0], [1, 4]), episode([0, 2], [1], [2])]
    result = bellcone.solve({"q_learning": {"data": episodes, "basis": "tabular", "discount": 0.5}})
    assert (result.value[0], result.act(0)) == (pytest.approx(3), 0)
    with pytest.raises(bellcone.InputError, match="one more observation"):
        bellcone.solve({"q_learning": {"data": [episode([0], [1], [2])], "basis": "tabular"}})
