"""The networks by name, and their float weights on disk: `<name>.pt`."""

import pickle
from pathlib import Path

import torch

from irisedge.errors import ModelError
from irisedge_tools.training.networks.eyelidnet import EyelidNet
from irisedge_tools.training.networks.finder import Finder
from irisedge_tools.training.networks.gate import Gate
from irisedge_tools.training.networks.locator import Locator
from irisedge_tools.training.networks.orientation import Orientation
from irisedge_tools.training.networks.refiner import Refiner
from irisedge_tools.training.networks.sieve import Sieve
from irisedge_tools.training.task import Task

TASKS: dict[str, type[Sieve | Gate | Locator | Refiner | EyelidNet | Orientation | Finder]] = {
    "sieve": Sieve,
    "gate": Gate,
    "locator": Locator,
    "refiner": Refiner,
    "eyelidnet": EyelidNet,
    "orientation": Orientation,
    "finder": Finder,
}


def create_task(name: str, seed: int, variant: str | None = None) -> Task:
    """Return the network `name` with random weights from `seed`, in `variant` or else its default variant."""
    torch.manual_seed(seed)
    return TASKS[name](variant) if variant else TASKS[name]()


def save_checkpoint(task: Task, directory: Path, name: str) -> None:
    """Write the variant and the weights of `task` to `directory`/`name`.pt."""
    directory.mkdir(parents=True, exist_ok=True)
    torch.save({"variant": task.variant, "weights": task.state_dict()}, directory / f"{name}.pt")


def load_checkpoint(directory: Path, name: str, variant: str | None = None) -> Task:
    """Return the network in `directory`/`name`.pt, in `variant` or else the saved variant.

    Raises:
        ModelError: The file is missing, corrupt, or holds another architecture.
    """
    path = directory / f"{name}.pt"
    try:
        checkpoint = torch.load(path, weights_only=True)
        task = TASKS[name](variant or checkpoint["variant"])
        task.load_state_dict(checkpoint["weights"])
    except FileNotFoundError:
        raise ModelError(f"{path}: no such file") from None
    except (OSError, EOFError, LookupError, TypeError, RuntimeError, pickle.UnpicklingError):
        raise ModelError(f"{path}: corrupt, or not the weights of the {name} that this version trains") from None
    return task.eval()
