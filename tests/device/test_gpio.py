"""The choice of GPIO chip and the import of lgpio, against a fake of that library."""

import os
import sys
from pathlib import Path

import pytest
from gpiozero import Device
from gpiozero.pins.local import LocalPiFactory
from support.process import wait_until

from irisedge import HardwareError
from irisedge.config.hardware import PanelConfig
from irisedge.hardware import gpio, panel

PI_5_REVISION = 0xC04170
FAKE_LGPIO = """
import os
from unittest.mock import MagicMock

os.chdir(os.environ["LG_WD"])
os.mkfifo(".lgd-nfy0")
error = OSError
labels = {}
_attributes = MagicMock()
_attributes.gpiochip_open = lambda chip_number: 100 + chip_number
_attributes.gpio_get_chip_info = lambda handle: [0, 54, "gpiochip", labels[handle - 100]]
_attributes.gpio_get_mode.return_value = 2  # an output


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(_attributes, name)
"""


@pytest.fixture
def create_chips(monkeypatch, tmp_path, pin_factory):
    """Return a function that creates chips with labels, by number."""

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY")
    monkeypatch.setattr(gpio, "DEVICE_DIRECTORY", tmp_path)
    monkeypatch.setattr(LocalPiFactory, "_get_revision", lambda factory: PI_5_REVISION)
    monkeypatch.setattr(LocalPiFactory, "pins", {})
    Device.pin_factory = None

    def create_labeled_chips(labels):
        for chip_number in labels:
            (tmp_path / f"gpiochip{chip_number}").touch()
        (tmp_path / "lgpio.py").write_text(FAKE_LGPIO.replace("labels = {}", f"labels = {labels}"))

    yield create_labeled_chips
    Device.pin_factory = pin_factory
    for name in ("lgpio", "gpiozero.pins.lgpio"):
        sys.modules.pop(name, None)


def test_drive_low_uses_the_chip_labeled_pinctrl_and_keeps_the_working_directory(create_chips):
    create_chips({0: "gpio-brcmstb@107d508500", 4: "gpio-brcmstb@107d517c00", 15: "pinctrl-rp1"})
    working_directory = Path.cwd()
    gpio.drive_low(17)
    sys.modules["lgpio"].gpio_write.assert_called_once_with(115, 17, False)
    assert Path.cwd() == working_directory
    assert "LG_WD" not in os.environ


def test_drive_low_without_a_header_chip_lists_the_chips(create_chips):
    create_chips({0: "ftdi-cbus"})
    with pytest.raises(HardwareError, match=r"no GPIO chip is labeled pinctrl-\*; .*gpiochip0 is ftdi-cbus"):
        gpio.drive_low(17)


def test_panel_announces_a_pattern_on_led_and_buzzer(pin_factory):
    with panel.Panel(PanelConfig(led_pin=22, buzzer_pin=23)) as device_panel:
        device_panel.announce(panel.PulsePattern(pulse_count=2, pulse_duration_s=0.01))
        assert [change.state for change in pin_factory.pin(23).states] == [False, True, False, True, False]
        wait_until(lambda: [change.state for change in pin_factory.pin(22).states].count(True) == 2)
