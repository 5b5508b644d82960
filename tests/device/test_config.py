import re
from pathlib import Path

import numpy as np
import pytest

import irisedge
from irisedge.config.loader import PROFILE_DIRECTORY
from irisedge.config.models import ModelsConfig

SAMPLE_PATH = Path(__file__).parents[2] / "firmware_config/device.toml"


def load_text(tmp_path, text):
    (tmp_path / "device.toml").write_text(text, newline="")
    return irisedge.load_config(tmp_path / "device.toml")


@pytest.mark.parametrize("profile", sorted(file.stem for file in PROFILE_DIRECTORY.glob("*.toml")))
def test_profile_pins_sensor_mode_and_file_overrides_it(tmp_path, profile):
    camera = load_text(tmp_path, f'[camera]\nprofile = "{profile}"\nframe_rate = 7').camera
    assert camera.sensor_size is not None
    assert camera.bit_depth is not None
    assert camera.frame_rate == 7


def test_sample_config_with_keys_uncommented_equals_defaults(tmp_path):
    text = re.sub(r"(?m)^profile.*", "", SAMPLE_PATH.read_text())
    uncommented_text = re.sub(r"(?m)^# (?!buzzer|side|timeout)(\w+ = )", r"\1", text)
    assert uncommented_text != text
    assert load_text(tmp_path, uncommented_text) == load_text(tmp_path, text)


def test_load_config_with_bom_and_crlf_gives_same_config(tmp_path):
    windows_text = "\ufeff" + SAMPLE_PATH.read_text().replace("\n", "\r\n")
    assert load_text(tmp_path, windows_text) == irisedge.load_config(SAMPLE_PATH)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[camera]\nexposure = 5", "unknown field `exposure` - at `camera`"),
        ("[lamp]", "unknown field `lamp`"),
        ("[camera]\ngain = 'high'", "camera.gain"),
        ("[camera]\ngain = nan", "camera.gain"),
        ("[camera]\nsize = [641, 480]", "camera.size"),
        ("[camera]\nexposure_us = 9000", "exposure_us .* max_exposure_us"),
        ("[camera]\nprofile = '../hq'", "camera.profile` is '../hq', not one of hq"),
        ("[illuminator]\nduty_cycle = 50", "illuminator.duty_cycle"),
        ("[illuminator]\nmax_on_seconds = inf", "illuminator.max_on_seconds"),
        ("[illuminator]\npin = 4", "illuminator.pin"),
        ("[illuminator]\npin = 17\n[panel]\nled_pin = 17", "pin 17 is given twice"),
        ("[camera]\ngain = = 2", "line 2"),
    ],
)
def test_load_config_with_invalid_setting_names_it(tmp_path, text, message):
    with pytest.raises(irisedge.ConfigError, match=message):
        load_text(tmp_path, text)


def test_load_config_reads_models_directory(tmp_path):
    assert load_text(tmp_path, '[models]\ndirectory = "/opt/models"').models.directory == "/opt/models"
    assert load_text(tmp_path, "").models.directory is None


@pytest.mark.parametrize(
    ("section_type", "settings", "message"),
    [
        (irisedge.CaptureConfig, {"eyes": "Both"}, "'Both' - at `eyes`"),
        (irisedge.CaptureConfig, {"view": "faces"}, "'faces' - at `view`"),
        (irisedge.CaptureConfig, {"side": "L"}, "'L' - at `side`"),
        (irisedge.CaptureConfig, {"timeout_seconds": -1}, "`timeout_seconds`"),
        (irisedge.CaptureConfig, {"timeout_seconds": object()}, "type object"),
        (irisedge.CaptureConfig, {"timeout": 5}, "unknown field `timeout`"),
        (irisedge.CaptureConfig, {"side": "left", "eyes": "right"}, "side"),
        (irisedge.QualityConfig, {"preset": "enrollment"}, "`preset`"),
        (irisedge.Config, {"capture": "both"}, "`capture`"),
    ],
)
def test_config_constructor_with_invalid_argument_raises_config_error(section_type, settings, message):
    with pytest.raises(irisedge.ConfigError, match=message):
        section_type(**settings)


def test_config_constructor_accepts_positional_arguments_paths_and_numpy_scalars():
    assert irisedge.CaptureConfig("eye", timeout_seconds=np.float32(2)).timeout_seconds == 2
    assert irisedge.CaptureConfig("eye").view == "eye"
    assert ModelsConfig(directory=Path("/opt/models")).directory == "/opt/models"
