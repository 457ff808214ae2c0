"""Train one network with each of the four optimizers, from the same start population."""

from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from neuroopt import NetworkProblem, minimize

X, y = load_wine(return_X_y=True)
problem = NetworkProblem(scale(X), y, hidden_layer_sizes=(8,), alpha=0.1)

for optimizer in ("ga", "de", "pso", "aco", "random"):
    result = minimize(problem, optimizer, max_evals=10_000, seed=0)
    print(f"{optimizer:<7} training loss {result.fun:.4f} in {result.seconds:.3f} s")
