"""The `[camera]`, `[files]`, `[illuminator]` and `[panel]` sections."""

from typing import Annotated, Literal

from msgspec import Meta

from irisedge.config.base import StrictStruct

DUTY_CYCLE_WINDOW_SECONDS = 600
MIN_EXPOSURE_US = 10
MIN_GAIN = 1

Pixels = Annotated[int, Meta(ge=64, le=16_384, multiple_of=2)]
Microseconds = Annotated[int, Meta(ge=MIN_EXPOSURE_US, le=100_000)]
Gain = Annotated[float, Meta(ge=MIN_GAIN, le=64)]
Rotation = Literal[0, 90, 180, 270]
Pin = Annotated[int, Meta(ge=2, le=27)]  # a BCM number
IlluminatorPin = Annotated[int, Meta(ge=9, le=27)]  # the pins below 9 are pulled high at power-on


class OrientationConfig(StrictStruct, frozen=True):
    """The correction that makes an image upright and unmirrored."""

    rotation: Rotation = 0  # degrees clockwise
    mirrored: bool = False


class CameraConfig(OrientationConfig, frozen=True):
    profile: str | None = None
    number: Annotated[int, Meta(ge=0, le=15)] = 0
    tuning_file: str | None = None
    sensor_size: tuple[Pixels, Pixels] | None = None
    bit_depth: Literal[8, 10, 12, 16] | None = None
    size: tuple[Pixels, Pixels] = (640, 480)
    frame_rate: Annotated[float, Meta(ge=1, le=240)] = 30
    exposure_us: Microseconds = 4000
    gain: Gain = 2
    max_exposure_us: Microseconds = 8000
    max_gain: Gain = 8
    metering: bool = True
    lens_position: Annotated[float, Meta(ge=0, le=35)] | None = None
    device: Annotated[str, Meta(pattern=r"^[^\x00]+$")] | None = None  # a V4L2 camera's path; None for a Pi camera

    def __post_init__(self) -> None:
        if self.exposure_us > self.max_exposure_us:
            raise ValueError(f"exposure_us is above max_exposure_us ({self.exposure_us} > {self.max_exposure_us})")
        if self.gain > self.max_gain:
            raise ValueError(f"gain is above max_gain ({self.gain:g} > {self.max_gain:g})")
        if self.max_exposure_us * self.frame_rate > 1e6:
            raise ValueError(
                f"max_exposure_us is longer than a frame ({self.max_exposure_us} at frame_rate {self.frame_rate:g})"
            )


class IlluminatorConfig(StrictStruct, frozen=True):
    pin: IlluminatorPin | None = None
    max_on_seconds: Annotated[float, Meta(gt=0, le=DUTY_CYCLE_WINDOW_SECONDS)] = 30
    duty_cycle: Annotated[float, Meta(gt=0, le=1)] = 0.5
    ledger: str = "~/.local/state/irisedge/lamp.json"

    def __post_init__(self) -> None:
        budget_s = DUTY_CYCLE_WINDOW_SECONDS * self.duty_cycle
        if self.max_on_seconds > budget_s:
            raise ValueError(
                f"max_on_seconds is more than duty_cycle allows in ten minutes ({self.max_on_seconds:g} > {budget_s:g})"
            )


class PanelConfig(StrictStruct, frozen=True):
    button_pin: Pin | None = None
    led_pin: Pin | None = None
    buzzer_pin: Pin | None = None
