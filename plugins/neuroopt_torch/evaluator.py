"""The evaluator that keeps its rows on a device, and scores populations there block by block."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

import neuroopt
from neuroopt import Array
from neuroopt_torch import formulas
from neuroopt_torch.devices import computing, find_device, upload

# In megabytes. A GPU is fastest with few, large launches. On a processor, larger blocks leave the
# cache, and malloc hands their pages back to the system after each.
_CPU_MEMORY, _GPU_MEMORY = 4, 1000
# A unit's signal or a weight, with its gradient and temporaries, in float32.
_BYTES_PER_NUMBER = 16
# A block with fewer would make thin products. Where not both fit, the rows come first.
_FEWEST_ROWS, _FEWEST_GENOMES = 256, 32


class TorchEvaluator(neuroopt.Evaluator):
    """Computes in float32. Per call, only genomes go to the device, and only results come back."""

    def __init__(
        self,
        network: neuroopt.Network,
        X: Array,
        targets: neuroopt.Targets,
        loss: neuroopt.Loss,
        device: str | None = None,
        memory: float | None = None,
    ) -> None:
        super().__init__(network, X, targets, loss)
        self._options = device, memory
        self.device = find_device(device)
        megabytes = memory or (_CPU_MEMORY if self.device.type == "cpu" else _GPU_MEMORY)
        self._block_numbers = int(megabytes * 1e6 / _BYTES_PER_NUMBER)
        self._row_losses = _formula_for(loss, targets)
        with computing(self.device):
            self._inputs = upload(X.T, self.device)
            kind = np.float32 if targets.classes is None else np.int64
            self._answers = upload(np.atleast_2d(targets.y), self.device, kind)
            self._weights = upload(targets.weights, self.device)

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process may see other devices.
        return type(self), (self.network, self.X, self.targets, self.loss, *self._options)

    def take(self, rows: Array) -> Self:
        """The same evaluator over some of the rows, which are gathered on the device."""
        part = object.__new__(type(self))
        vars(part).update(vars(self), X=self.X[rows], targets=self.targets.take(rows))
        # NumPy has checked the positions by now: a bad one would abort a GPU's whole context.
        positions = np.flatnonzero(rows) if np.asarray(rows).dtype == bool else rows
        with computing(self.device):
            chosen = upload(positions, self.device, np.int64)
            part._inputs, part._answers = self._inputs[:, chosen], self._answers[:, chosen]
            part._weights = upload(part.targets.weights, self.device)
        return part

    def outputs(self, genomes: Array) -> Array:
        """Raw outputs `(n, outputs, rows)`."""
        outputs = np.empty((len(genomes), self.network.sizes[-1], len(self.X)), np.float32)
        with computing(self.device):
            population = upload(genomes, self.device)
            for some, rows in self._blocks(len(genomes)):
                outputs[some, :, rows] = self._forward(population[some], rows).cpu().numpy()
        return outputs

    def losses(self, genomes: Array) -> Array:
        """The loss of each genome in float64, without penalty."""
        if not self._row_losses:
            return super().losses(genomes)
        with computing(self.device):
            population = upload(genomes, self.device)
            totals = population.new_zeros(len(genomes))
            for some, rows in self._blocks(len(genomes)):
                totals[some] += self._subtotals(self._forward(population[some], rows), rows)
            values = _download(totals)
        if (overflowed := _overflowed(genomes, values)).any():
            values[overflowed] = self._reference().losses(genomes[overflowed])
        return values

    def gradients(self, genomes: Array) -> tuple[Array, Array]:
        """The losses `(n,)` and their gradients `(n, dimension)`, for a loss that has them."""
        values, gradients = np.empty(len(genomes)), np.empty(genomes.shape)
        if self._row_losses:
            values, gradients = self._differentiate(genomes, None)
        else:  # a loss in Python gives the outputs' deltas, and the device does the rest
            for chunk in self.chunks(np.arange(len(genomes))):
                outputs = self.outputs(genomes[chunk])
                with np.errstate(all="ignore"):
                    values[chunk] = self._score(outputs)
                    deltas = self.loss.gradient(outputs, self.targets)  # type: ignore[attr-defined]
                gradients[chunk] = self._differentiate(genomes[chunk], deltas)[1]
        if (redo := _overflowed(genomes, values + gradients.sum(axis=1))).any():
            values[redo], gradients[redo] = self._reference().gradients(genomes[redo])
        return values, gradients

    def _differentiate(self, genomes: Array, deltas: Array | None) -> tuple[Array, Array]:
        """The built-in loss, or else the outputs' sum weighted by `deltas`, and its gradient."""
        with computing(self.device, gradients=True):
            population = upload(genomes, self.device)
            totals, gradients = population.new_zeros(len(genomes)), torch.zeros_like(population)
            for some, rows in self._blocks(len(genomes)):
                genes = population[some].requires_grad_()
                outputs = self._forward(genes, rows)
                if deltas is None:
                    subtotals = self._subtotals(outputs, rows)
                else:
                    subtotals = (outputs * upload(deltas[some, :, rows], self.device)).sum((1, 2))
                # Genomes share no gene, so the gradient of their sum is that of each.
                gradients[some] += torch.autograd.grad(subtotals.sum(), genes)[0]
                totals[some] += subtotals.detach()
            return _download(totals), _download(gradients)

    def _blocks(self, n: int) -> Iterator[tuple[slice, slice]]:
        """Genomes and rows whose weights and signals fit the working memory together."""
        units = sum(self.network.sizes[1:])
        most_rows = max(1, self._block_numbers // units)  # of one genome
        wanted = max(_FEWEST_ROWS, most_rows // min(max(n, 1), _FEWEST_GENOMES))
        rows = min(wanted, most_rows, len(self.X))
        genomes = max(1, self._block_numbers // (rows * units + self.network.n_weights))
        return product(_slices(n, genomes), _slices(len(self.X), rows))

    def _forward(self, genes: Tensor, rows: slice) -> Tensor:
        return formulas.forward(self.network, genes, self._inputs[:, rows])

    def _subtotals(self, outputs: Tensor, rows: slice) -> Tensor:
        assert self._row_losses
        return (self._row_losses(outputs, self._answers[:, rows]) * self._weights[rows]).sum(1)

    def _reference(self) -> neuroopt.Evaluator:
        return neuroopt.Evaluator(self.network, self.X, self.targets, self.loss)


def _formula_for(loss: neuroopt.Loss, targets: neuroopt.Targets) -> Callable[..., Tensor] | None:
    """None for any loss but the two built-in ones: even a subclass may compute something else."""
    if type(loss) is neuroopt.SquaredError:
        return formulas.squared_error if targets.classes is None else formulas.brier_score
    return formulas.log_loss if type(loss) is neuroopt.LogLoss else None


def _slices(length: int, step: int) -> list[slice]:
    return [slice(first, first + step) for first in range(0, length, step)]


def _download(values: Tensor) -> Array:
    return values.cpu().numpy().astype(np.float64)  # on the host: Apple's GPUs have no float64


def _overflowed(genomes: Array, values: Array) -> Array:
    """Which genomes are finite themselves, and yet too large for float32."""
    failed: Array = ~np.isfinite(values)
    failed[failed] = np.isfinite(genomes[failed]).all(axis=1)
    return failed
