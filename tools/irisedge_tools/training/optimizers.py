"""The optimizers of the training loop."""

import math

import torch
from torch import Tensor, nn
from torch.optim import SGD, AdamW, Optimizer

SGD_RATE_FACTOR = 20  # raw gradients need a far larger rate than normalized ones
MIN_HIDDEN_WIDTH = 16
MOMENTUM = 0.95
WEIGHT_DECAY = 0.03
ADAM_UPDATE_RMS = 0.2
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
NEWTON_SCHULZ_STEP_COUNT = 5


def create_muon_and_adam(network: nn.Module, learning_rate: Tensor) -> list[Optimizer]:
    """Return Muon for the hidden layers of `network`, where it is more sample-efficient, and Adam for the rest."""
    hidden = [weight for weight in network.parameters() if _is_hidden_weight(weight)]
    others = [weight for weight in network.parameters() if not _is_hidden_weight(weight)]
    return [Muon(hidden, learning_rate), AdamW(others, learning_rate, weight_decay=0.0, fused=True)]


def create_momentum_sgd(network: nn.Module, learning_rate: Tensor) -> list[Optimizer]:
    """Return the gate paper's optimizer."""
    return [SGD(network.parameters(), learning_rate, momentum=0.9, fused=True)]


def _is_hidden_weight(weight: nn.Parameter) -> bool:
    return weight.ndim > 1 and len(weight) >= MIN_HIDDEN_WIDTH


class Muon(Optimizer):
    """Nesterov momentum, orthogonalized for each layer (Jordan et al., 2024).

    PyTorch's own accepts no convolution kernels, and computes in bfloat16, which on a CPU without that type takes
    longer than the rest of the step.
    """

    def __init__(self, weights: list[nn.Parameter], learning_rate: Tensor) -> None:
        super().__init__(weights, {"lr": learning_rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            update = _orthogonalize_matrix(weight.grad.lerp(momentum, MOMENTUM).flatten(1))
            scale = ADAM_UPDATE_RMS * math.sqrt(max(update.shape))  # so that Adam's learning rate applies
            decayed_update = update.reshape(weight.shape).add(weight, alpha=WEIGHT_DECAY / scale)
            weight.addcmul_(decayed_update, group["lr"], value=-scale)


def _orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Return `matrix` with its singular values near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalize_matrix(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEP_COUNT):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix
