"""Linear policies for two MuJoCo tasks, by augmented random search. It needs `pip install "gymnasium[mujoco]"`."""

import sys
import time

import bellcone

SETTINGS = {
    "InvertedPendulum-v5": {"samples": 200_000, "step_size": 0.1, "exploration": 0.1, "batch": 8, "top": 4},
    "Swimmer-v5": {"samples": 800_000, "step_size": 0.1, "exploration": 0.1, "batch": 8, "top": 4},
}


def main(seeds: int) -> None:
    for name, settings in SETTINGS.items():
        for seed in range(seeds):
            start = time.perf_counter()
            result = bellcone.solve({"policy_search": {"environment": name, "seed": seed, **settings}})
            spent = f"{result.samples} samples, {time.perf_counter() - start:.0f} s"
            print(
                f"{name}, seed {seed}: a mean reward of {result.policy_reward:.0f} over 100 episodes ({spent})",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
