"""`draft` still writes every column of the released version's label table."""

import shutil
from pathlib import Path

from support.process import run_cli

RELEASED_FRAMES = Path(__file__).parents[1] / "contract/released/frames"


def test_draft_of_released_frames_keeps_released_columns(tmp_path):
    table = shutil.copytree(RELEASED_FRAMES, tmp_path / "frames") / "labels.csv"
    released_columns = table.read_text().splitlines()[0].split(",")
    table.unlink()
    run_cli("draft", table.parent, program="irisedge-tools", check=True)
    assert set(table.read_text().splitlines()[0].split(",")) >= set(released_columns)
