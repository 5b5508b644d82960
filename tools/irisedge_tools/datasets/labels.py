"""The label table: one row for each eye, with its two circles and, if known, its eyelids and its side."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from irisedge.core.geometry import Circle, EyeGeometry, Parabola
from irisedge.core.results import EyeSide
from irisedge.filesystem import PRIVATE_FILE_MODE, write_atomically
from irisedge_tools.errors import DataError

LABELS_FILE_NAME = "labels.csv"

PUPIL_COLUMNS = ("pupil_x", "pupil_y", "pupil_r")
IRIS_COLUMNS = ("iris_x", "iris_y", "iris_r")
UPPER_LID_COLUMNS = ("upper_a", "upper_b", "upper_c")
LOWER_LID_COLUMNS = ("lower_a", "lower_b", "lower_c")
REQUIRED_COLUMNS = ("image", *PUPIL_COLUMNS, *IRIS_COLUMNS)
EYELID_COLUMNS = (*UPPER_LID_COLUMNS, *LOWER_LID_COLUMNS)
SIDE_COLUMN = "side"
DELIMITERS = ",;\t"

_SIDES: dict[str, EyeSide] = {"left": "left", "l": "left", "right": "right", "r": "right", "unknown": "unknown"}
# Surrogates stand for bytes that are not UTF-8. A backslash is read as a separator, and a semicolon may be a delimiter.
_UNSUPPORTED_CHARACTER = re.compile(r"[\ud800-\udfff\x00-\x1f\\;]")
_FORMULA_PREFIX = re.compile(r"[=+\-@\s]")


class Label(NamedTuple):
    image_path: Path
    geometry: EyeGeometry  # an eyelid of None is unlabeled
    side: EyeSide = "unknown"


class LabelRow(NamedTuple):
    line_number: int
    image_name: str  # relative to the table's directory
    geometry: EyeGeometry
    side: EyeSide


def read_labels(table_path: Path) -> Iterator[LabelRow]:
    """Yield the rows of the table at `table_path`. Raise DataError, with the line number, at an invalid one."""
    records = _read_records(table_path)
    header_line_number, header_cells = next(records, (1, []))
    header = [name.strip().lower().replace(" ", "_") for name in header_cells]
    _validate_header(f"{table_path}, line {header_line_number}", header)
    for line_number, cells in records:
        try:
            if not _are_blank(cells[len(header) :]):
                raise ValueError(f"{len(cells)} cells under {len(header)} column names")
            row = {name: cell.strip() for name, cell in zip(header, cells, strict=False)}
            yield LabelRow(line_number, _parse_image_name(row), _parse_geometry(row), _parse_side(row))
        except ValueError as error:
            raise DataError(f"{table_path}, line {line_number}: {error}") from None


def write_label_table(directory: Path, labels: Iterable[Label]) -> Path:
    """Write the table of `directory`, which contains the images of `labels`, whole or not at all. Return its path."""
    blank_cells = ("", "", "")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*REQUIRED_COLUMNS, *EYELID_COLUMNS, SIDE_COLUMN])
    for image_path, (pupil, iris, upper_lid, lower_lid), side in labels:
        image_name = image_path.relative_to(directory).as_posix()
        if _FORMULA_PREFIX.match(image_name):
            image_name = f"./{image_name}"  # the same file, and no formula to a spreadsheet
        eyelid_cells = [*(upper_lid or blank_cells), *(lower_lid or blank_cells)]
        writer.writerow([image_name, *pupil, *iris, *eyelid_cells, "" if side == "unknown" else side])
    table_path = directory / LABELS_FILE_NAME
    write_atomically(table_path, text.getvalue().encode(), PRIVATE_FILE_MODE)
    return table_path


def is_supported_name(image_name: str) -> bool:
    """Return whether `image_name` survives being written to a table, edited in a spreadsheet and read again."""
    return not _UNSUPPORTED_CHARACTER.search(image_name)


def _read_records(table_path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the cells of each row that is not blank, from the header on."""
    try:
        lines = io.StringIO(table_path.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError:
        raise DataError(f"{table_path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise DataError(f"{table_path}: {error.strerror}") from None
    title_line_count = next((index for index, line in enumerate(lines) if re.search("(?i)pupil.x", line)), 0)
    lines = lines[title_line_count:] or [""]
    reader = csv.reader(lines, delimiter=max(DELIMITERS, key=lines[0].count), strict=True)
    line_number = title_line_count + 1
    try:
        for cells in reader:
            if not _are_blank(cells):
                yield line_number, cells
            line_number = title_line_count + reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{table_path}, line {line_number}: a quote is stray or not closed ({error})") from None


def _are_blank(cells: Sequence[str]) -> bool:
    return not "".join(cells).strip()


def _validate_header(location: str, header: Sequence[str]) -> None:
    expected_columns = list(REQUIRED_COLUMNS)
    if any(name in header for name in EYELID_COLUMNS):
        expected_columns += EYELID_COLUMNS
    if missing_columns := [name for name in expected_columns if name not in header]:
        raise DataError(f"{location}: the header lacks {', '.join(missing_columns)}")
    if repeated_columns := [name for name in (*expected_columns, SIDE_COLUMN) if header.count(name) > 1]:
        raise DataError(f"{location}: the header repeats {', '.join(repeated_columns)}")


def _parse_geometry(row: dict[str, str]) -> EyeGeometry:
    pupil = Circle(*(_parse_number(row, column) for column in PUPIL_COLUMNS))
    iris = Circle(*(_parse_number(row, column) for column in IRIS_COLUMNS))
    upper_lid = _parse_eyelid(row, UPPER_LID_COLUMNS)
    lower_lid = _parse_eyelid(row, LOWER_LID_COLUMNS)
    if not 0 < pupil.r < iris.r - pupil.compute_center_distance(iris):
        raise ValueError("the pupil does not lie inside the iris")
    if upper_lid and lower_lid and upper_lid.evaluate(iris.x) >= lower_lid.evaluate(iris.x):
        raise ValueError("the upper eyelid lies below the lower eyelid (y points down)")
    return EyeGeometry(pupil, iris, upper_lid, lower_lid)


def _parse_image_name(row: dict[str, str]) -> str:
    image_name = row.get("image", "").replace("\\", "/")
    if not image_name or "\0" in image_name:
        raise ValueError(f"image is {image_name!r}, not a file name")
    return image_name


def _parse_side(row: dict[str, str]) -> EyeSide:
    cell = row.get(SIDE_COLUMN) or "unknown"
    if cell.lower() not in _SIDES:
        raise ValueError(f"side is {cell!r}; expected left, right or an empty cell")
    return _SIDES[cell.lower()]


def _parse_eyelid(row: dict[str, str], columns: Sequence[str]) -> Parabola | None:
    if not any(row.get(column) for column in columns):
        return None
    return Parabola(*(_parse_number(row, column) for column in columns))


def _parse_number(row: dict[str, str], column: str) -> float:
    cell = row.get(column, "")
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{column} is {cell!r}, not a number")
    return number
