"""The only module that accesses GPIO. Set GPIOZERO_PIN_FACTORY=mock to run without pins.

A process keeps each line that it has claimed until it exits, because gpiozero only resets a closed pin to an input.
"""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from irisedge.errors import HardwareError

DEVICE_DIRECTORY = Path("/dev")
_HEADER_LABEL_PREFIX = "pinctrl-"
_DEBOUNCE_SECONDS = 0.02


def claim_output(pin: int) -> Any:
    """Return a gpiozero output on BCM `pin`, driven low. Raises HardwareError if the pin is unavailable."""
    with _translate_errors(pin):
        return _load_gpiozero().DigitalOutputDevice(pin)


def claim_button(pin: int) -> Any:
    """Return a gpiozero button between BCM `pin` and ground. Raises HardwareError if the pin is unavailable."""
    with _translate_errors(pin):
        return _load_gpiozero().Button(pin, bounce_time=_DEBOUNCE_SECONDS)


def drive_low(pin: int) -> None:
    """Drive BCM `pin` low, and then leave it to its pull-down resistor."""
    claim_output(pin).close()


@contextmanager
def _translate_errors(pin: int) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise HardwareError(f"cannot use GPIO {pin} ({error}): run `sudo apt install python3-lgpio`") from None
    except Exception as error:  # each of gpiozero's pin factories raises its own types
        remedy = "stop any program that holds it (sudo systemctl stop irisedge), and join the gpio group"
        raise HardwareError(f"cannot use GPIO {pin} ({error}): {remedy}") from None


def _load_gpiozero() -> Any:
    """Return the gpiozero module. Unless the user has chosen a pin factory, it uses lgpio on the header's chip."""
    import gpiozero  # slow to import, and most commands need no pins

    if gpiozero.Device.pin_factory is None and os.environ.get("GPIOZERO_PIN_FACTORY", "lgpio") == "lgpio":
        gpiozero.Device.pin_factory = _create_lgpio_factory()
    return gpiozero


def _create_lgpio_factory() -> Any:
    lgpio = _import_lgpio()
    from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin
    from gpiozero.pins.local import LocalPiFactory

    chip_number = _find_header_chip(lgpio)
    # gpiozero 2.0.1 ignores LGPIOFactory(chip=) and opens chip 0 or 4, so this replaces its initializer.
    factory = LGPIOFactory.__new__(LGPIOFactory)
    LocalPiFactory.__init__(factory)
    factory.pin_class = LGPIOPin
    factory._chip = chip_number
    factory._handle = lgpio.gpiochip_open(chip_number)
    return factory


def _import_lgpio() -> Any:
    """Import lgpio, and leave the working directory as it was.

    The import changes to LG_WD, and creates a FIFO of a fixed name there. The directory must be private, because
    processes that shared the FIFO would read each other's button events.
    """
    with TemporaryDirectory() as directory, chdir(directory):
        os.environ["LG_WD"] = directory
        try:
            import lgpio
        finally:
            del os.environ["LG_WD"]
    return lgpio


def _find_header_chip(lgpio: Any) -> int:
    """Return the number of the header's GPIO chip, which depends on the board and the kernel."""
    findings = []
    for path in sorted(DEVICE_DIRECTORY.glob("gpiochip[0-9]*")):
        chip_number = int(path.name.removeprefix("gpiochip"))
        try:
            handle = lgpio.gpiochip_open(chip_number)
        except lgpio.error as error:
            findings.append(f"{path}: {error}")
            continue
        *_, label = lgpio.gpio_get_chip_info(handle)
        lgpio.gpiochip_close(handle)
        if label.startswith(_HEADER_LABEL_PREFIX):
            return chip_number
        findings.append(f"{path} is {label}")
    raise LookupError("; ".join([f"no GPIO chip is labeled {_HEADER_LABEL_PREFIX}*", *findings]))
