from support.images import render_face_frame
from support.process import parse_json_lines, run_cli

from irisedge.core.geometry import Circle


def test_bench_of_camera_applies_view_and_times_capture(configure_fake_camera, read_pin_levels, tmp_path):
    configure_fake_camera(render_face_frame((Circle(1000, 500, 90), 1, (0, 0)))[0])
    config_path = tmp_path / "device.toml"
    config_path.write_text(
        '[camera]\nsize = [2304, 1296]\n[capture]\nview = "eye"\n'
        f'[illuminator]\npin = 17\nledger = "{tmp_path}/lamp.json"'
    )
    options = ["--source", "camera", "--view", "face", "--seconds", 2, "--config", config_path, "--json"]
    [report] = parse_json_lines(run_cli("bench", *options))
    assert report["input"] == {"kind": "camera", "view": "face", "description": "2304x1296 at 30 frames/s"}
    assert {"find", "sensor to result"} <= report["kinds"]["accepted"]["us"].keys()
    assert report["capture"]["first_eye_to_record_ms"] > 0
    assert read_pin_levels()[-1] == 0
