import json

from support.process import run_cli


def test_shipped_models_on_unseen_camera_reach_99_percent(data, tmp_path):
    (tmp_path / "sets").mkdir()
    (tmp_path / "sets/lamp").symlink_to(data / "lamp")
    run_cli("prepare", tmp_path / "sets", "--out", tmp_path, program="irisedge-tools", check=True)
    run_cli("evaluate", tmp_path / "test/lamp", "--out", tmp_path, program="irisedge-tools", check=True)
    summary = json.loads((tmp_path / "report.json").read_text())["int8"]
    assert summary["gate"]["bad_acceptable"] == 0
    assert summary["gate"]["good_accepted"] >= 99
    localization = summary["eyes"]["all"]
    assert localization["images"] > 250
    assert localization["circles_right"] >= 99
    assert localization["upper"]["accuracy"] >= 99
    assert localization["lower"]["accuracy"] >= 99
