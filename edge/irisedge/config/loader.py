"""Load the configuration: a TOML file overrides a camera profile, which overrides the defaults."""

import os
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import field

from irisedge.config.base import StrictStruct, format_validation_error
from irisedge.config.capture import CaptureConfig
from irisedge.config.hardware import CameraConfig, IlluminatorConfig, OrientationConfig, PanelConfig
from irisedge.config.kiosk import KioskConfig
from irisedge.config.models import ModelsConfig
from irisedge.config.quality import QualityConfig
from irisedge.config.records import RecordsConfig
from irisedge.errors import ConfigError

SYSTEM_CONFIG_PATH = Path("/etc/irisedge/device.toml")
PROFILE_DIRECTORY = Path(str(files("irisedge.profiles")))

SectionT = TypeVar("SectionT", bound=StrictStruct)


class Config(StrictStruct, frozen=True):
    """All sections of `device.toml`."""

    camera: CameraConfig = field(default_factory=CameraConfig)
    files: OrientationConfig = field(default_factory=OrientationConfig)
    illuminator: IlluminatorConfig = field(default_factory=IlluminatorConfig)
    panel: PanelConfig = field(default_factory=PanelConfig)
    capture: CaptureConfig = field(default_factory=CaptureConfig)
    quality: QualityConfig = field(default_factory=QualityConfig)
    records: RecordsConfig = field(default_factory=RecordsConfig)
    kiosk: KioskConfig = field(default_factory=KioskConfig)
    models: ModelsConfig = field(default_factory=ModelsConfig)

    def __post_init__(self) -> None:
        pins = [self.illuminator.pin, self.panel.button_pin, self.panel.led_pin, self.panel.buzzer_pin]
        for pin in pins:
            if pin is not None and pins.count(pin) > 1:
                raise ValueError(f"pin {pin} is given twice in [illuminator] and [panel]")


def load_config(file: str | os.PathLike[str] | None = None) -> Config:
    """Load a configuration file.

    Args:
        file: A TOML file. By default SYSTEM_CONFIG_PATH, or the defaults if that does not exist.

    Raises:
        ConfigError: The file is unreadable, or has an unknown key or an invalid value.
    """
    if file is None and not os.path.lexists(SYSTEM_CONFIG_PATH):
        return Config()
    path = Path(file or SYSTEM_CONFIG_PATH)
    settings = _read_toml(path)
    camera = settings.get("camera")
    if isinstance(camera, dict) and "profile" in camera:
        for name, profile_section in _read_profile(camera["profile"], path).items():
            file_section = settings.get(name, {})
            if isinstance(file_section, dict):
                settings[name] = profile_section | file_section
    try:
        return msgspec.convert(settings, Config)
    except msgspec.ValidationError as error:
        raise ConfigError(f"{path}: {format_validation_error(error)}") from None


def apply_overrides(section: SectionT, **overrides: object) -> SectionT:
    """Return a copy of `section` with those `overrides` that are not None; raise ConfigError if it is invalid."""
    settings = msgspec.structs.asdict(section) | {name: value for name, value in overrides.items() if value is not None}
    return type(section)(**settings)


def _read_profile(name: object, config_path: Path) -> dict[str, Any]:
    profile_names = sorted(file.stem for file in PROFILE_DIRECTORY.glob("*.toml"))
    if name not in profile_names:
        raise ConfigError(f"{config_path}: `camera.profile` is {name!r}, not one of {', '.join(profile_names)}")
    return _read_toml(PROFILE_DIRECTORY / f"{name}.toml")


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: {error}") from None
