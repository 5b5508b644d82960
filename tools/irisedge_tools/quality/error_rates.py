"""Print the manual's error rates: `python -m irisedge_tools.quality.error_rates DIRECTORY...`."""

from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from tqdm import tqdm

from irisedge.config.quality import QualityConfig
from irisedge.core.arrays import FloatArray
from irisedge.errors import IrisEdgeError
from irisedge.sources.discovery import walk_files
from irisedge.sources.images import SUFFIXES
from irisedge.vision.matching.encoder import create_template
from irisedge.vision.matching.hamming import MATCH_THRESHOLD, compute_distances
from irisedge.vision.pipeline import Pipeline
from irisedge.vision.quality.presets import PRESETS
from irisedge_tools.datasets.dataset import read_dataset_image
from irisedge_tools.quality.error_discard import parse_identity

_HEADER = "| images | selection | accepted | false non-matches | false matches |\n| --- | --- | --- | --- | --- |"


class ErrorRates(NamedTuple):
    """The errors at MATCH_THRESHOLD among all pairs of the accepted images."""

    accepted_fraction: float  # of all images, with or without an iris
    false_non_match_count: int
    genuine_count: int
    false_match_count: int
    impostor_count: int


def measure_error_rates(directory: Path, pipeline: Pipeline) -> dict[str, ErrorRates]:
    """Return the error rates of the images in `directory`: for every `located` iris, and for each preset by name."""
    paths = list(walk_files(directory, SUFFIXES))
    pipelines = [pipeline.with_quality(QualityConfig(preset=preset)) for preset in PRESETS]
    templates = []
    identities = []
    selections = []
    for path in tqdm(paths, desc=str(directory), disable=None):
        gray = read_dataset_image(path)
        eyes = [eye for preset_pipeline in pipelines for eye in preset_pipeline.process(gray).eyes]
        if eyes:
            templates.append(create_template(gray, eyes[0]))
            identities.append(parse_identity(path))
            selections.append([True, *(eye.quality.acceptable for eye in eyes)])
    is_match = compute_distances(templates, templates) < MATCH_THRESHOLD
    is_genuine = np.array(identities)[:, None] == np.array(identities)
    names = ["located", *PRESETS]
    masks = np.array(selections, bool).reshape(-1, len(names)).T
    return {
        name: _count_errors(is_match, is_genuine, mask, len(paths)) for name, mask in zip(names, masks, strict=True)
    }


def _count_errors(
    is_match: FloatArray, is_genuine: FloatArray, is_accepted: FloatArray, image_count: int
) -> ErrorRates:
    is_counted = np.triu(np.outer(is_accepted, is_accepted), 1)
    genuine = is_match[is_counted & is_genuine]
    impostor = is_match[is_counted & ~is_genuine]
    accepted_fraction = int(is_accepted.sum()) / max(image_count, 1)
    return ErrorRates(accepted_fraction, int((~genuine).sum()), len(genuine), int(impostor.sum()), len(impostor))


@click.command()
@click.argument("directories", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(directories: tuple[Path, ...]) -> None:
    """Print a Markdown table of each preset's share accepted and error rates on DIRECTORIES of eye images."""
    click.echo(_HEADER)
    try:
        for directory in directories:
            for name, rates in measure_error_rates(directory, Pipeline()).items():
                false_non_match_rate = rates.false_non_match_count / max(rates.genuine_count, 1)
                click.echo(
                    f"| {'/'.join(directory.parts[-2:])} | {name} | {100 * rates.accepted_fraction:.1f} % "
                    f"| {100 * false_non_match_rate:.2f} % of {rates.genuine_count:,} "
                    f"| {rates.false_match_count} of {rates.impostor_count:,} |"
                )
    except IrisEdgeError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
