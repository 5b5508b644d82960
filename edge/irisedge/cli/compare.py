"""`irisedge compare`."""

import json
import os
import sys
from collections.abc import Callable
from functools import cache
from itertools import islice
from pathlib import Path

import click

from irisedge.cli.options import config_option, json_option, models_option
from irisedge.cli.output import print_error
from irisedge.config.hardware import OrientationConfig
from irisedge.config.loader import load_config
from irisedge.core.frame import Unreadable
from irisedge.errors import RecordError, SourceError
from irisedge.records.comparison import EyeMatch, EyeTemplate, create_record_templates, find_nearest_eyes
from irisedge.records.discovery import is_record
from irisedge.records.image_templates import create_image_templates
from irisedge.sources.files import read_file
from irisedge.vision.matching.hamming import MATCH_THRESHOLD
from irisedge.vision.pipeline import Pipeline

MAX_IMAGE_COUNT = 4  # in one file; each further image is another chance of a false match

_INPUT_TYPE = click.Path(exists=True, path_type=Path)


@click.command("compare")
@click.argument("first_path", metavar="A", type=_INPUT_TYPE)
@click.argument("second_path", metavar="B", type=_INPUT_TYPE)
@click.option("--identity", type=click.Path(path_type=Path), metavar="FILE", help="The age key that decrypts records.")
@config_option
@models_option
@json_option
def compare_irises(
    first_path: Path,
    second_path: Path,
    identity: Path | None,
    config_file: Path | None,
    models: Path | None,
    as_json: bool,
) -> None:
    """Tell whether A and B show the same iris; exit with 0 if they do, else with 1.

    Each is an image, an ISO/IEC 19794-6 file, or the directory of one record. Of several eyes, the nearest pair counts.

    \b
    Example:
      irisedge compare enrolled.png probe.png
    """
    config = load_config(config_file)
    get_pipeline = cache(lambda: Pipeline.from_config(config, models))  # a record needs no models
    inputs = []
    for path in (first_path, second_path):
        try:
            if path.is_dir():
                inputs.append(_load_record_eyes(path, identity))
            else:
                inputs.append(_load_image_eyes(path, config.files, get_pipeline))
        except (RecordError, SourceError) as error:
            print_error(f"{path}: {error}")
            if as_json:
                click.echo(json.dumps({"distance": None, "match": False, "error": f"{path}: {error}"}))
            sys.exit(1)
    nearest = find_nearest_eyes(*inputs)
    is_match = nearest.distance < MATCH_THRESHOLD
    click.echo(_format_result(nearest, is_match, as_json))
    sys.exit(0 if is_match else 1)


def _load_record_eyes(path: Path, identity: Path | None) -> list[EyeTemplate]:
    from irisedge.records.store import Store  # two images need no cryptography

    record_path = Path(os.path.realpath(path))
    if not is_record(record_path):
        raise SourceError("a directory that is not one record")
    return create_record_templates(Store(record_path.parent, identity=identity).load(record_path.name))


def _load_image_eyes(
    path: Path, orientation: OrientationConfig, get_pipeline: Callable[[], Pipeline]
) -> list[EyeTemplate]:
    eyes = []
    for index, frame in enumerate(islice(read_file(path, orientation), MAX_IMAGE_COUNT + 1)):
        if isinstance(frame, Unreadable):
            raise SourceError(frame.error)
        if index == MAX_IMAGE_COUNT:
            raise SourceError(
                f"has more than {MAX_IMAGE_COUNT} frames; run `irisedge capture` on it, and give the record"
            )
        eyes += create_image_templates(get_pipeline(), frame.gray)
    if not eyes:
        raise SourceError("no iris was found")
    return eyes


def _format_result(nearest: EyeMatch, is_match: bool, as_json: bool) -> str:
    if as_json:
        return json.dumps(
            {"distance": nearest.distance, "match": is_match, "threshold": MATCH_THRESHOLD, "sides": nearest.sides}
        )
    return f"{'match' if is_match else 'no match'}: distance {nearest.distance:.3f}, threshold {MATCH_THRESHOLD}"
