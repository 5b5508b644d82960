"""The button, status LED and buzzer of a device without a display. Each is optional."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple, Self

from irisedge.config.hardware import PanelConfig
from irisedge.hardware import gpio


class PulsePattern(NamedTuple):
    pulse_count: int
    pulse_duration_s: float


SUCCESS = PulsePattern(1, 0.6)
RETRY = PulsePattern(3, 0.12)
FAULT = PulsePattern(8, 0.05)

_PULSE_GAP_SECONDS = 0.1
_BUSY_BLINK_SECONDS = 0.25


class Panel:
    """Holds the pins of `config` until the context exits. `on_press` runs on the GPIO library's thread."""

    def __init__(self, config: PanelConfig, on_press: Callable[[], None] | None = None) -> None:
        with ExitStack() as stack:
            self._led = stack.enter_context(gpio.claim_output(config.led_pin)) if config.led_pin else None
            self._buzzer = stack.enter_context(gpio.claim_output(config.buzzer_pin)) if config.buzzer_pin else None
            if config.button_pin:
                button = stack.enter_context(gpio.claim_button(config.button_pin))
                button.when_pressed = on_press
            self._claimed_pins = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._claimed_pins.close()

    def show_ready(self, is_ready: bool) -> None:
        """Turn the LED on if `is_ready`, else off."""
        if self._led:
            self._led.value = is_ready

    def show_busy(self) -> None:
        """Blink the LED until the next call."""
        if self._led:
            self._led.blink(_BUSY_BLINK_SECONDS, _BUSY_BLINK_SECONDS)

    def announce(self, pattern: PulsePattern) -> None:
        """Play `pattern` on the LED and the buzzer, and return when it has ended."""
        outputs = [output for output in (self._led, self._buzzer) if output]
        if not outputs:
            return
        self.show_ready(False)
        time.sleep(_PULSE_GAP_SECONDS)
        for output in outputs:
            is_last = output is outputs[-1]
            output.blink(pattern.pulse_duration_s, _PULSE_GAP_SECONDS, n=pattern.pulse_count, background=not is_last)
