"""A problem without a gradient: evolve a network that balances a pole on a simulated cart."""

from dataclasses import dataclass

import numpy as np

import neuroopt

GRAVITY, CART_MASS, POLE_MASS, HALF_LENGTH, FORCE, SECONDS_PER_STEP = 9.8, 1.0, 0.1, 0.5, 10, 0.02
TRACK_END, FALLEN = 2.4, np.radians(12)
# From position, velocity, angle and spin to a push to the left or right.
NETWORK = neuroopt.Network((4, 4, 1))


def advance(states, push):
    """One step of the equations of motion. `states` is (genomes, 4, episodes)."""
    _, velocity, angle, spin = states.swapaxes(0, 1)
    sin, cos, mass = np.sin(angle), np.cos(angle), CART_MASS + POLE_MASS
    drive = (push + POLE_MASS * HALF_LENGTH * spin**2 * sin) / mass
    spin_rate = (GRAVITY * sin - cos * drive) / (HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / mass))
    acceleration = drive - POLE_MASS * HALF_LENGTH * spin_rate * cos / mass
    return states + SECONDS_PER_STEP * np.stack([velocity, acceleration, spin, spin_rate], axis=1)


class Episodes:
    """A problem is a `space` and `evaluate`. Here the loss is the share of time after a fall."""

    space = NETWORK.space(weight_bound=10)

    def __init__(self, count, steps, rng):
        self.starts, self.steps = rng.uniform(-0.1, 0.1, (4, count)), steps

    def evaluate(self, genomes):
        """Simulate every genome in every episode at once."""
        (w1, b1), (w2, b2) = NETWORK.layers(genomes)
        states = np.tile(self.starts, (len(genomes), 1, 1))
        upright = np.ones_like(states[:, 0], dtype=bool)
        steps_upright = np.zeros(upright.shape)
        for _ in range(self.steps):
            output = (w2 @ np.tanh(w1 @ states + b1) + b2)[:, 0]
            states = advance(states, np.where(output > 0, FORCE, -FORCE))
            upright &= (abs(states[:, 0]) < TRACK_END) & (abs(states[:, 2]) < FALLEN)
            steps_upright += upright
            states *= upright[:, None]  # a fallen pole would spin up without end
        return 1 - steps_upright.mean(axis=1) / self.steps


@dataclass(frozen=True)
class CartPole:
    """Balance a pole. For a study, each run gets its own episodes to train and to test on."""

    headline = "test_upright"

    steps: int = 200

    def make(self, trial):
        rng = np.random.default_rng(trial.seed)
        train, test = Episodes(8, self.steps, rng), Episodes(100, self.steps, rng)
        return train, lambda genome: {"test_upright": 1 - test.evaluate(genome[None])[0]}


if __name__ == "__main__":
    problem, score = CartPole().make(neuroopt.Trial(seed=0))
    for optimizer in ("ga", "de", "pso", "aco"):
        result = neuroopt.minimize(problem, optimizer, max_evals=3_000, target=0, seed=0)
        upright = score(result.x)["test_upright"]
        print(f"{optimizer}: {result.n_evals} evaluations, upright {upright:.0%} of new episodes")
    print("For a study: neuroopt compare --data examples/cart_pole.py:CartPole --max-evals 1000")
