"""Time the commands, the store, the API and the SBI gateway on rendered inputs of usual and ten times usual size."""

import shutil
from pathlib import Path

import click

from command_timing.files import time_comparison, time_inspection
from command_timing.records import time_records
from command_timing.services import time_services

GROUPS = {"inspect": time_inspection, "compare": time_comparison, "records": time_records, "services": time_services}


@click.command()
@click.argument("scratch", type=click.Path(path_type=Path, resolve_path=True))
@click.option("--only", "group_names", type=click.Choice(GROUPS), multiple=True, help="Run this group. Repeatable.")
@click.option("--scale", type=click.FloatRange(0, min_open=True), default=1, help="Multiplies every count.")
def main(scratch: Path, group_names: tuple[str, ...], scale: float) -> None:
    """SCRATCH is created, and deleted afterward. It should be on a real disk, with 5 GB free. Needs GNU time."""
    if scratch.exists():
        raise click.BadParameter(f"{scratch} exists", param_hint="SCRATCH")
    try:
        for name in group_names or GROUPS:
            directory = scratch / name
            directory.mkdir(parents=True)
            GROUPS[name](directory, scale)
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
