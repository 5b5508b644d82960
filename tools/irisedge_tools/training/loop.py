"""The training loop."""

from collections.abc import Sequence

import torch
from torch import Tensor
from tqdm import trange

from irisedge_tools.datasets.dataset import Dataset
from irisedge_tools.training.examples import Examples, generate_examples
from irisedge_tools.training.optimizers import SGD_RATE_FACTOR, create_momentum_sgd, create_muon_and_adam
from irisedge_tools.training.task import Task

LEARNING_RATE = 6e-3
FINE_TUNING_RATE = 5e-4
FINE_TUNING_STEPS = 1500
_REPORT_INTERVAL = 100  # steps


def train_task(
    task: Task, datasets: Sequence[Dataset], step_count: int, seed: int, learning_rate: float = LEARNING_RATE
) -> None:
    """Train `task` in place for `step_count` batches, on examples from `datasets` and the renderer."""
    example_count = min(task.example_count, step_count * task.batch_size // 2)
    fit_examples(task, generate_examples(task, datasets, example_count, seed), step_count, seed, learning_rate)


def fit_examples(task: Task, examples: Examples, step_count: int, seed: int, learning_rate: float) -> None:
    """Train `task` in place on `examples`, on one core: networks this small gain little from a second."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    use_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    inputs, targets = (torch.from_numpy(array) for array in examples)
    priorities = torch.zeros(len(inputs))
    task.to(memory_format=torch.channels_last).train()
    is_paper_gate = task.variant == "global"
    rates = _compute_rates(SGD_RATE_FACTOR * learning_rate if is_paper_gate else learning_rate, step_count)
    rate = torch.zeros(())  # shared with the optimizers
    optimizers = create_momentum_sgd(task, rate) if is_paper_gate else create_muon_and_adam(task, rate)
    progress = trange(step_count, desc=type(task).__name__, mininterval=2)
    for step in progress:
        rate.copy_(rates[step])
        indexes = _select_batch(priorities, step, task.batch_size)
        with torch.autocast("cpu", enabled=use_bfloat16):
            loss, batch_priorities = task.compute_loss(inputs[indexes].float(), targets[indexes])
        priorities[indexes] = batch_priorities.detach().float()
        task.zero_grad()
        torch.autograd.backward(loss)
        for optimizer in optimizers:
            optimizer.step()
        if step % _REPORT_INTERVAL == 0:
            progress.set_postfix_str(f"loss {loss.item():.4f}", refresh=False)
    task.eval()


def _compute_rates(peak_rate: float, step_count: int) -> Tensor:
    """Return the learning rate of each step: a brief warm-up, then a linear decay to zero."""
    steps = torch.arange(step_count)
    warmup_step_count = 1 + step_count // 50
    return peak_rate * torch.minimum((steps + 1) / warmup_step_count, 1 - steps / step_count)


def _select_batch(priorities: Tensor, step: int, batch_size: int) -> Tensor:
    """Return the indexes of a batch: half are the next examples in order, half are earlier ones by priority."""
    half_size = batch_size // 2
    next_indexes = torch.arange(step * half_size, (step + 1) * half_size) % len(priorities)
    bounds = priorities.cumsum(0, dtype=torch.float64)
    draws = bounds[-1] * torch.rand(half_size, dtype=torch.float64)
    return torch.cat([next_indexes, torch.searchsorted(bounds, draws)])
